#include <algorithm>

#include <preheat/detail/core/hardware.hpp>
#include <preheat/detail/interop/environments.hpp>

namespace preheat::detail {
namespace {

/// Whether the unit is the version, among those of all classes, that the environment's hosts get.
bool is_needed_by(const Environment& environment, const PackedUnit& unit,
                  const Contents& contents) {
  const auto found = contents.classes.find(unit.class_id);
  if (found == contents.classes.end() || found->second.host.architecture.empty()) return true;
  Host theirs = as_compilers_see(found->second.host);
  if (theirs.cpu_features.empty()) theirs.cpu_features = environment.host.cpu_features;
  return theirs == environment.host;
}

std::string hosts_of_class(const Contents& contents, const std::string& id) {
  if (contents.classes.contains(id)) return contents.classes.at(id).summary();
  return id == any_host_id ? "every host" : "unknown hosts";
}

}  // namespace

std::vector<EnvironmentSummary> summarize_environments(const Contents& contents) {
  std::map<std::string, EnvironmentSummary> by_name;
  for (const auto& [name, environment] : contents.environments) {
    by_name[name] = {name, environment.facts, HostClass{environment.host}.summary(),
                     environment.updated};
  }
  for (std::size_t i = 0; i < contents.units.size(); ++i) {
    const PackedUnit& unit = contents.units[i];
    const auto add_to = [&](EnvironmentSummary& summary) {
      summary.tools.insert(unit.tool.empty() ? "unknown" : unit.tool);
      summary.units.push_back(i);
      summary.size += unit.size();
    };
    const Checksum id = unit.id();
    bool is_claimed = false;
    for (const auto& [name, environment] : contents.environments) {
      if (!environment.unit_ids.contains(id) || !is_needed_by(environment, unit, contents))
        continue;
      add_to(by_name[name]);
      is_claimed = true;
    }
    if (is_claimed) continue;
    const std::string name = unit.class_id.substr(0, 8);
    if (!by_name.contains(name))
      by_name[name] = {name, {}, hosts_of_class(contents, unit.class_id)};
    add_to(by_name[name]);
  }

  std::vector<EnvironmentSummary> summaries;
  summaries.reserve(by_name.size());
  for (auto& [name, summary] : by_name) summaries.push_back(std::move(summary));
  std::ranges::stable_sort(summaries, std::greater(), &EnvironmentSummary::updated);
  return summaries;
}

void drop_environments(Contents& contents, const std::set<std::string>& names) {
  const std::vector<EnvironmentSummary> summaries = summarize_environments(contents);
  for (const std::string& name : names) {
    if (std::ranges::count(summaries, name, &EnvironmentSummary::name) == 0) {
      throw Error(ErrorCode::invalid_argument,
                  "no environment is named {}; preheat inspect lists them", quote(name));
    }
    contents.environments.erase(name);
  }
  std::set<std::size_t> needed;
  for (const EnvironmentSummary& summary : summaries) {
    if (!names.contains(summary.name)) needed.insert(summary.units.begin(), summary.units.end());
  }
  std::vector<PackedUnit> kept;
  kept.reserve(needed.size());
  for (const std::size_t i : needed) kept.push_back(std::move(contents.units[i]));
  contents.units = std::move(kept);
}

}  // namespace preheat::detail
