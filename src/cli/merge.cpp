#include <nlohmann/json.hpp>

#include <preheat/bundle/merge.hpp>

#include "bundle_options.hpp"
#include "command.hpp"

namespace preheat::cli {
namespace {

void define_merge(Command& command) {
  const auto& output = command.required("-o,--output", "The bundle to write");
  const auto& paths = command.one_or_more("BUNDLE", "The last one wins a conflict");
  const SaveFlags flags(command);
  const auto& force =
      command.flag("--force", "Leave the result unsigned, though an input is signed");
  const auto& json = command.json_flag();
  command.examples({"preheat merge -o all.preheat a100.preheat h100.preheat"});
  command.action([&, flags, &config = command.config()] {
    const Trust trust = trust_of(config);
    std::vector<Bundle> bundles;
    bundles.reserve(paths.size());
    for (const std::string& path : paths) bundles.push_back(open_bundle(path, trust, config));
    SaveOptions options = flags.options("Merging");
    options.force = force;
    const Merged merged = merge_bundles(bundles, output, options);

    auto conflicts = nlohmann::ordered_json::array();
    for (const auto& [type, key, loser, winner] : merged.conflicts) {
      say(fmt::format("{} {} differs in {} and {}, which wins", type, detail::quote(key),
                      bundles[loser].name(), bundles[winner].name()));
      conflicts.push_back({{"type", type.name()},
                           {"key", key},
                           {"loser", bundles[loser].name()},
                           {"winner", bundles[winner].name()}});
    }
    if (json) {
      print_json({{"artifacts", to_json(merged.info.artifacts)}, {"conflicts", conflicts}});
    } else {
      fmt::print("Saved {}, to {}\n", merged.info.summary(), detail::shown_name(output));
    }
    return success;
  });
}

const Registration merge_command(Group::bundles, "merge", "Combine bundles", define_merge);

}  // namespace
}  // namespace preheat::cli
