#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/record_file.hpp>
#include <preheat/detail/run/tool_folder.hpp>

namespace preheat::detail {

/// What a run decided at its start. It lies in the run's folder, for the hook's calls and for later
/// runs.
struct Plan {
  std::string run_folder{};
  /// The folder that holds the run's own folder for each tool.
  std::string root{};
  std::string workspace_id{};
  std::chrono::nanoseconds started{};
  HostClass host_class{};
  /// The tools' names, with those of `--cache`.
  std::vector<std::string> tools{};

  /// As the user wrote it, without any secret; empty if there is none.
  std::string bundle_name{};
  /// The absolute path of the bundle that serves, or of its copy; empty if none does.
  std::string source{};
  std::vector<PublicKey> trusted{};
  /// Why the run compiles, if that is known from the start.
  std::string cause{};
  /// Whether the user has been told that the run is cold.
  bool cause_was_said = false;
  bool refreshes = false;

  /// The cache folder that keeps the counts; empty if none are kept.
  std::string counts_folder{};
  bool counts_folder_is_private = false;

  std::string workspace() const { return parent_of(parent_of(run_folder)); }

  ToolFolder own_folder(const Tool& tool) const {
    return {&tool, join_path(root, tool.name), workspace_id};
  }
  ToolFolder folder_at(const Tool& tool, const std::string& path) const {
    return {&tool, path, workspace_id, parent_of(path) != root};
  }

  /// Where a tool whose keys need the hook compiles without it. No other run looks there.
  std::string unhooked_folder(const Tool& tool) const { return join_path(run_folder, tool.name); }

  void write() const { write_record(join_path(run_folder, "plan"), *this); }
  static std::optional<Plan> read(const std::string& run_folder) {
    return read_record<Plan>(join_path(run_folder, "plan"));
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & run_folder & root & workspace_id & started & host_class & tools & bundle_name &
        source & trusted & cause & cause_was_said & refreshes & counts_folder &
        counts_folder_is_private;
  }
};

}  // namespace preheat::detail
