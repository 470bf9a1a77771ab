#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/run/places.hpp>
#include <preheat/store/stats.hpp>

// Where a bundle is unpacked, once for each machine. docs/formats/workspace.md has the layout.

namespace preheat::detail {

/// What settings, `stats`, `trim` and `clear` call all workspaces together.
inline constexpr ArtifactType workspace_type{"workspace"};

/// One run's hold on a workspace. No workspace is evicted while a run holds it.
class Workspace {
 public:
  /// Creates the workspace if need be, and a folder in it for this run. One to which runs have
  /// added more than `limit` starts afresh if it is idle.
  Workspace(const Place& place, const std::string& id, std::uint64_t limit);

  const std::string& folder() const noexcept { return folder_; }
  const std::string& run_folder() const noexcept { return run_folder_; }
  /// When the run began, by the clock that gives files their times.
  std::chrono::nanoseconds started() const { return hold_.status().modified.time_since_epoch(); }

  /// Lets the programs that this process starts inherit the hold, so that it lasts while any lives.
  void pass_hold_on() const;

  /// Evicts idle workspaces, oldest first, until all take at most the limit.
  void enforce_bound(bool was_filled) const;

 private:
  std::string folder_;
  std::string run_folder_;
  std::uint64_t limit_;
  File hold_{-1, {}};
};

/// The folders of the runs that a workspace remembers, live or ended.
std::vector<std::string> runs_in(const std::string& workspace);

/// Whether no process of the run has lived for so long.
bool has_ended(const std::string& run_folder, std::chrono::seconds ago);

std::size_t live_runs_in(const std::string& workspace);

/// This user's workspaces, in all places.
std::vector<std::string> all_workspaces(const Settings& settings);

Usage workspace_usage(const Settings& settings);

/// Evicts the idle workspaces that are older than `age`, or take the rest past `size`. Gives how
/// many went, and their size.
Usage trim_workspaces(const Settings& settings, std::uint64_t size,
                      std::optional<std::chrono::milliseconds> age = {});

}  // namespace preheat::detail
