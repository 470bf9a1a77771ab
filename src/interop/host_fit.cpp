#include <algorithm>

#include <fmt/ranges.h>

#include <preheat/core/device.hpp>
#include <preheat/detail/interop/host_differences.hpp>
#include <preheat/detail/interop/host_fit.hpp>

namespace preheat::detail {
namespace {

constexpr const char* gpu_field = "GPU";

std::string gpu_model() try {
  const Device& device = Device::current();
  return device.is_gpu() ? device.name : "none";
} catch (const Error&) {
  return "unknown";
}

/// A class of release 0.2.0 may name more than counts.
HostClass as_it_counts(const HostClass& recorded) {
  return recorded.variables.contains(gpu_field) ? recorded
                                                : HostClass::of(recorded.host, recorded.variables);
}

}  // namespace

std::optional<HostClass> HostFit::class_for(Reach reach) const {
  if (reach == Reach::any_host) return std::nullopt;
  if (reach == Reach::same_gpu) return HostClass{.variables = {{gpu_field, gpu_model()}}};
  if (reach == Reach::same_class) return here_;
  return HostClass{.host = {here_.host.architecture, {}, here_.host.os, here_.host.libc}};
}

HostClass HostFit::counterpart_of(const HostClass& there) const {
  if (there.variables.contains(gpu_field)) return *class_for(Reach::same_gpu);
  return there.host.cpu_features.empty() ? *class_for(Reach::same_system) : here_;
}

bool HostFit::accepts(const HostClass& there) const {
  return as_it_counts(there) == here_ || there == counterpart_of(there);
}

std::string HostFit::gap_to(const HostClass& there) const {
  const HostClass ours = counterpart_of(there);
  if (!ours.variables.contains(gpu_field)) {
    return fmt::format("{}", fmt::join(differences(ours, as_it_counts(there)), "; "));
  }
  return contrast("the GPU", quote(ours.variables.at(gpu_field)),
                  quote(there.variables.at(gpu_field)));
}

std::set<std::string> HostFit::class_ids_in(const Contents& contents) const {
  std::set<std::string> ids = {std::string(any_host_id), here_.id()};
  for (const auto& [id, host_class] : contents.classes) {
    if (accepts(host_class)) ids.insert(id);
  }
  return ids;
}

std::vector<const PackedUnit*> HostFit::units_in(const Contents& contents) const {
  const std::set<std::string> ids = class_ids_in(contents);
  std::vector<const PackedUnit*> units;
  for (const PackedUnit& unit : contents.units) {
    if (ids.contains(unit.class_id)) units.push_back(&unit);
  }
  std::ranges::stable_sort(units, {}, [](const PackedUnit* unit) {
    return std::tuple(!unit->is_inferred, unit->is_vouched, unit->class_id != any_host_id);
  });
  return units;
}

std::map<std::string, std::string> HostFit::gaps_in(const Contents& contents) const {
  std::map<std::string, std::set<std::string>> classes_by_tool;
  for (const PackedUnit& unit : contents.units) {
    if (unit.class_id != any_host_id) classes_by_tool[unit.tool].insert(unit.class_id);
  }
  const std::set<std::string> ours = class_ids_in(contents);
  std::map<std::string, std::string> gaps;
  for (const auto& [tool, ids] : classes_by_tool) {
    if (std::ranges::any_of(ids, [&](const std::string& id) { return ours.contains(id); }))
      continue;
    std::vector<std::string> phrases;
    for (const std::string& id : ids) {
      const auto known = contents.classes.find(id);
      phrases.push_back(known == contents.classes.end() ? "its kind is not recorded"
                                                        : gap_to(known->second));
    }
    gaps[tool] = std::ranges::min(phrases, {}, &std::string::size);
  }
  return gaps;
}

}  // namespace preheat::detail
