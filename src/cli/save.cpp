#include <nlohmann/json.hpp>

#include <preheat/detail/bundle/snapshot.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/store/disk_cache.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "manager.hpp"

namespace preheat::cli {
namespace {

/// The type's entries. One that turns out to be damaged is reported, and left out.
void add_cached_items(DiskCache& cache, ArtifactType type, detail::Snapshot& snapshot) {
  const std::size_t files = cache.folder().of(type).ids().size();
  const std::vector<EntryInfo> entries = cache.list(type);
  if (entries.size() < files) snapshot.is_whole = false;
  for (const EntryInfo& entry : entries) {
    snapshot.items.push_back({type, entry.key, entry.size, [&cache, type, key = entry.key] {
                                try {
                                  return cache.peek(type, key);
                                } catch (const Error& error) {
                                  say(error.what());
                                  return std::optional<Entry>();
                                }
                              }});
  }
}

void define_save(Command& command) {
  const auto& path = command.required("BUNDLE", "The file or URL to write");
  const auto& types = command.any_number("TYPE", "Only these types");
  const SaveFlags flags(command);
  const auto& force =
      command.flag("--force", "Replace BUNDLE even with an empty or incomplete one");
  const auto& json = command.json_flag();
  command.examples(
      {"preheat save model.preheat", "preheat save tuning.preheat autotune --level 9"});
  command.action([&, flags, &config = command.config()] {
    const auto manager = make_local_manager(config);
    if (const auto& dir = manager->settings().dir; !force && !exists(dir) && detail::exists(path)) {
      throw Error(ErrorCode::not_found, "there is no cache at {}, so {} is left as it is",
                  dir.string(), path);
    }
    detail::Snapshot snapshot;
    for (const ArtifactType& type : chosen_types(*manager, types)) {
      const std::size_t before = snapshot.items.size();
      add_cached_items(manager->disk_cache(), type, snapshot);
      if (types.empty() || snapshot.items.size() > before) continue;
      say(fmt::format("nothing is cached in {}", type));
      snapshot.is_whole = false;
    }
    SaveOptions options = flags.options("Saving");
    options.force = force;
    const CacheInfo info = detail::save_snapshot(path, snapshot, options);
    json ? print_json(to_json(info))
         : fmt::print("Saved {}, to {}\n", info.summary(), detail::shown_name(path));
    return force || (snapshot.is_whole && info.missing.empty()) ? success : miss_or_failed_check;
  });
}

const Registration save_command(Group::bundles, "save", "Write the cache to a bundle", define_save);

}  // namespace
}  // namespace preheat::cli
