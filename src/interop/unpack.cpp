#include <algorithm>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/url_text.hpp>
#include <preheat/detail/interop/host_fit.hpp>
#include <preheat/detail/interop/ninja.hpp>
#include <preheat/detail/interop/staging.hpp>
#include <preheat/interop/unpack.hpp>

namespace preheat {
namespace detail {
namespace {

/// Of each unit, the best version that serves this host and whose inputs are as they were.
std::vector<Placement> placements_for(const Contents& contents, const HostFit& fit) {
  std::map<std::pair<std::string, Checksum>, const PackedUnit*> best;
  for (const PackedUnit* unit : fit.units_in(contents)) best[{unit->root, unit->id()}] = unit;
  std::vector<Placement> placements;
  for (const auto& [name, unit] : best) {
    if (const auto changed = first_changed(unit->inputs)) {
      warn("left out the build {}, since {} has changed or is gone", quote(unit->name),
           quote_if_needed(*changed));
    } else {
      placements.push_back({unit, unit->root});
    }
  }
  return placements;
}

void warn_of_misses(const std::vector<Placement>& placements, const std::filesystem::path& folder) {
  std::set<std::string> warnings;
  for (const auto& [unit, root] : placements) {
    if (unit->is_vouched && tool_named(unit->tool).hook >= Hook::vouches) {
      warnings.insert(fmt::format(
          "the files of {} were made under preheat run, and are sure to hit only under it",
          quote_if_needed(unit->tool)));
    } else if (!unit->home.empty() && canonical(folder / root) != unit->home) {
      warnings.insert(fmt::format("the files of {} can hit only at their old path, {}",
                                  quote_if_needed(unit->tool), quote_if_needed(unit->home)));
    }
  }
  for (const std::string& warning : warnings) warn("{}", warning);
}

}  // namespace
}  // namespace detail

Unpacked unpack(const Bundle& bundle, const std::filesystem::path& folder,
                const UnpackOptions& options) {
  using namespace detail;
  refuse_url("write", folder.native());
  const Contents contents = read_contents(bundle);
  bundle.verify(step_of(options.progress, 0, 2));
  const HostFit fit(options.host_class);
  const auto gaps = fit.gaps_in(contents);
  if (!gaps.empty()) warn_of_other_hosts(bundle.name(), gaps.begin()->second);
  Unpacked result{.for_other_hosts = !gaps.empty()};
  const std::vector<Placement> placements = placements_for(contents, fit);
  if (placements.empty() && result.for_other_hosts) return result;

  const File held = lock_folder(folder, options.progress);
  Staging(held, bundle, placements, step_of(options.progress, 1, 2)).commit();
  warn_of_misses(placements, folder);
  for (const Placement& placement : placements) {
    for (const PackedFile& file : placement.unit->files) result.files.add(file.size);
  }
  return result;
}

}  // namespace preheat
