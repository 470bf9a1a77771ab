#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <preheat/detail/run/journal.hpp>
#include <preheat/detail/run/plan.hpp>

// What a run has to offer its bundle.

namespace preheat::detail {

struct FoundUnit {
  Unit unit{};
  /// The unit's files when the folder and the bundle last agreed on it; none if they never did.
  ServedUnit served{};
  bool is_vouched = false;
  bool is_for_any_cpu = false;
  std::chrono::nanoseconds compile_time{};
  /// The versions and settings of the run that made or used it.
  Variables facts{};
  bool is_new = false;
};

struct Findings {
  ToolFolder folder{};
  HostClass host_class{};
  std::vector<FoundUnit> units{};
};

/// For each folder, the units that this run has used, and those that are new in it: this run's, and
/// what earlier runs of the workspace left unpublished.
///
/// Of a folder that the user or the program chose, that is only what runs have used or written.
std::vector<Findings> find_work(const Plan& plan);

/// Lets later updates pass over the earlier runs that `find_work` has read before `time`.
void forget_earlier_runs(const Plan& plan, Time time);

}  // namespace preheat::detail
