#include <nlohmann/json.hpp>

#include <preheat/detail/run/workspace.hpp>
#include <preheat/store/upkeep.hpp>

#include "command.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

Removed remove_workspaces(const Settings& settings, const TrimOptions& options) {
  const std::uint64_t size = options.size.value_or(settings.max_size.of(detail::workspace_type));
  const Usage evicted = detail::trim_workspaces(settings, size, options.age);
  return {evicted.entries, evicted.size};
}

/// Calls `remove(cache, type, progress)` for the chosen types, and reports the sum. Workspaces are
/// trimmed by `options`.
template <class Remove>
int remove_from_types(const Config& config, const std::vector<std::string>& types, bool json,
                      const TrimOptions& options, Remove remove) {
  const auto manager = make_local_manager(config);
  require_writable(*manager);
  Removed all;
  for (const ArtifactType& type : chosen_types_or_workspaces(*manager, types)) {
    const Removed removed =
        type == detail::workspace_type
            ? remove_workspaces(manager->settings(), options)
            : remove(manager->disk_cache(), type, progress_line(fmt::format("Removing {}", type)));
    all.entries += removed.entries;
    all.size += removed.size;
  }
  if (json) {
    print_json({{"entries", all.entries}, {"size", all.size}});
  } else {
    fmt::print("Removed {}, {}\n", detail::counted(all.entries, "entry", "entries"),
               format_size(all.size));
  }
  return success;
}

void define_trim(Command& command) {
  const auto& types = command.any_number("TYPE", "Only these types");
  const auto& size =
      command.optional("--size", "Keep at most this of each type; by default its limit");
  const auto& age = command.optional("--age", "Remove what has not been used for this long");
  const auto& json = command.json_flag();
  command.examples({"preheat trim --size 500MB", "preheat trim engine --age 30d"});
  command.action([&, &config = command.config()] {
    TrimOptions options;
    if (size) options.size = parse_size("--size", *size);
    if (age) options.age = parse_duration("--age", *age);
    const auto remove = [&](const DiskCache& cache, ArtifactType type, const Progress& progress) {
      return trim(cache, type, {options.size.value_or(cache.limit(type)), options.age, progress});
    };
    return remove_from_types(config, types, json, options, remove);
  });
}

void define_clear(Command& command) {
  const auto& types = command.any_number("TYPE", "Only these types");
  const auto& json = command.json_flag();
  command.examples({"preheat clear", "preheat clear inductor aot"});
  command.action([&, &config = command.config()] {
    return remove_from_types(config, types, json, {.size = 0}, preheat::clear);
  });
}

const Registration trim_command(Group::upkeep, "trim", "Remove entries by size or age",
                                define_trim);
const Registration clear_command(Group::upkeep, "clear", "Remove all entries and counts",
                                 define_clear);

}  // namespace
}  // namespace preheat::cli
