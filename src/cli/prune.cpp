#include <nlohmann/json.hpp>

#include <preheat/detail/interop/environments.hpp>
#include <preheat/detail/run/bundle_update.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "stopping.hpp"

namespace preheat::cli {
namespace {

void define_prune(Command& command) {
  const auto& path = command.required("BUNDLE", "A bundle from run or pack");
  const auto& names = command.any_number("ENVIRONMENT", "Those to drop, as inspect names them");
  const auto& keep =
      command.integer("--keep", "Drop all but this many of the newest", 0, 1, 1'000'000);
  const SaveFlags flags(command);
  const auto& json = command.json_flag();
  command.examples(
      {"preheat prune model.preheat --keep 2", "preheat prune model.preheat 5f0c21ab"});
  command.action([&, flags, &config = command.config()] {
    if (names.empty() && keep == 0) {
      throw Error(ErrorCode::invalid_argument, "name the environments to drop, or give --keep");
    }
    std::set<std::string> dropped;
    std::size_t units = 0;
    const auto prune = [&](detail::Contents& contents) {
      if (!contents.bundle)
        throw Error(ErrorCode::invalid_argument, "there is no bundle {}", detail::shown_name(path));
      dropped = {names.begin(), names.end()};
      int kept = 0;
      for (const auto& environment : detail::summarize_environments(contents)) {
        if (keep > 0 && !dropped.contains(environment.name) && ++kept > keep)
          dropped.insert(environment.name);
      }
      units = contents.units.size();
      detail::drop_environments(contents, dropped);
      units -= contents.units.size();
      return !dropped.empty();
    };
    SaveOptions options = flags.options("Pruning");
    options.progress = stoppable(options.progress);
    options.url.progress = stoppable(options.url.progress);
    stop_cleanly([&] { detail::update_bundle(path, trust_of(config), options, prune); });
    if (json) {
      print_json({{"environments", dropped}, {"units", units}});
    } else {
      fmt::print("Dropped {} and {}, from {}\n",
                 detail::counted(dropped.size(), "environment", "environments"),
                 detail::counted(units, "unit", "units"), detail::shown_name(path));
    }
    return success;
  });
}

const Registration prune_command(Group::other_tools, "prune", "Drop environments from a bundle",
                                 define_prune);

}  // namespace
}  // namespace preheat::cli
