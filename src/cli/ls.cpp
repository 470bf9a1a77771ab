#include <nlohmann/json.hpp>

#include <preheat/store/disk_cache.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "manager.hpp"

namespace preheat::cli {
namespace {

void define_ls(Command& command) {
  const auto& types = command.any_number("TYPE", "Only these types");
  const auto& json = command.json_flag();
  command.examples({"preheat ls", "preheat ls autotune --json"});
  command.action([&, &config = command.config()] {
    const auto manager = make_local_manager(config);
    CacheInfo::Items items;
    for (const ArtifactType& type : chosen_types(*manager, types)) {
      for (const EntryInfo& entry : manager->disk_cache().list(type)) {
        items[type].push_back({entry.key.text(), entry.size});
      }
      std::ranges::sort(items[type], {}, &CacheInfo::Item::key);
    }
    json ? print_json(to_json(items)) : print_items(items);
    return success;
  });
}

const Registration ls_command(Group::entries, "ls", "List the cache's entries", define_ls);

}  // namespace
}  // namespace preheat::cli
