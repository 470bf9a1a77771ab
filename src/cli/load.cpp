#include <nlohmann/json.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "manager.hpp"

namespace preheat::cli {
namespace {

void define_load(Command& command) {
  const auto& paths = command.one_or_more("BUNDLE", "The files or URLs to load, in order");
  const auto& json = command.json_flag();
  command.examples(
      {"preheat load model.preheat", "preheat --dir /tmp/cache load a.preheat b.preheat"});
  command.action([&, &config = command.config()] {
    const auto manager = make_local_manager(config);
    require_writable(*manager);
    auto reports = nlohmann::ordered_json::array();
    int status = success;
    for (const std::string& path : paths) {
      const CacheInfo info = manager->load(path, {progress_line("Loading")});
      if (!info.missing.empty()) status = miss_or_failed_check;
      if (json) {
        reports.emplace_back(to_json(info))["bundle"] = detail::shown_name(path);
      } else {
        fmt::print("Loaded {}, from {}\n", info.summary(), detail::shown_name(path));
      }
    }
    if (json) print_json(reports);
    return status;
  });
}

const Registration load_command(Group::bundles, "load", "Put bundles' artifacts in the cache",
                                define_load);

}  // namespace
}  // namespace preheat::cli
