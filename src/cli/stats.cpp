#include <nlohmann/json.hpp>

#include <preheat/detail/run/account.hpp>
#include <preheat/detail/run/workspace.hpp>

#include "command.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

constexpr std::array tier_names = {"local", "bundles", "remote"};

double seconds_saved(const Counts& counts) {
  return std::chrono::duration<double>(counts.time_saved).count();
}

nlohmann::ordered_json counts_as_json(const Counts& counts) {
  return {{"hits", counts.hits},
          {"misses", counts.misses},
          {"errors", counts.errors},
          {"seconds_saved", seconds_saved(counts)}};
}

void print_stats_json(const std::map<ArtifactType, Stats>& all) {
  auto types = nlohmann::ordered_json::object();
  for (const auto& [type, stats] : all) {
    auto& json = types[std::string(type.name())] = {
        {"entries", stats.usage.entries}, {"size", stats.usage.size}, {"limit", stats.usage.limit}};
    json.update(counts_as_json(stats.total()));
    json["tiers"] = nlohmann::ordered_json::object();
    for (const auto& [tier, counts] : stats.tiers) {
      json["tiers"][tier_names.at(static_cast<std::size_t>(tier))] = counts_as_json(counts);
    }
  }
  print_json(types);
}

void print_stats_table(const std::map<ArtifactType, Stats>& all) {
  using detail::format_count;
  std::vector<std::vector<std::string>> rows = {
      {"type", "entries", "size", "limit", "hits", "misses", "errors", "saved"}};
  const auto add_row = [&](std::vector<std::string> row, const Counts& counts) {
    row.insert(row.end(),
               {format_count(counts.hits), format_count(counts.misses), format_count(counts.errors),
                fmt::format("{:.1f} s", seconds_saved(counts))});
    rows.push_back(std::move(row));
  };
  for (const auto& [type, stats] : all) {
    add_row({std::string(type.name()), format_count(stats.usage.entries),
             format_size(stats.usage.size), format_size(stats.usage.limit)},
            stats.total());
    if (stats.tiers.size() < 2) continue;
    for (const auto& [tier, counts] : stats.tiers) {
      add_row({fmt::format("  {}", tier_names.at(static_cast<std::size_t>(tier))), "", "", ""},
              counts);
    }
  }
  print_table("<>>>>>>>", rows);
}

void define_stats(Command& command) {
  const auto& types = command.any_number("TYPE", "Only these types");
  const auto& json = command.json_flag();
  command.examples({"preheat stats", "preheat stats engine --json"});
  command.action([&, &config = command.config()] {
    const auto manager = make_local_manager(config);
    const Settings& settings = manager->settings();
    if (writes(settings.mode))
      std::ranges::for_each(detail::all_workspaces(settings), detail::settle_all);
    std::map<ArtifactType, Stats> all;
    for (const ArtifactType& type : chosen_types_or_workspaces(*manager, types)) {
      all[type] = type == detail::workspace_type ? Stats{detail::workspace_usage(settings)}
                                                 : manager->stats(type);
    }
    json ? print_stats_json(all) : print_stats_table(all);
    return success;
  });
}

const Registration stats_command(Group::upkeep, "stats", "Show sizes, hits, misses and time saved",
                                 define_stats);

}  // namespace
}  // namespace preheat::cli
