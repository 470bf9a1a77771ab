#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <preheat/interop/host_class.hpp>

namespace preheat::detail {

/// What a run's processes reported, each as a line of JSON. docs/formats/workspace.md has the
/// lines.
struct Journal {
  /// What a process did with a unit.
  struct Event {
    /// A unit is `made` if its compile was reported apart, before it had a name.
    enum class Did { used, reused, compiled, made };

    std::string tool{};
    Did did = Did::used;
    std::string noun{};  ///< As in `graph`.
    std::string folder{};
    std::string unit{};  ///< Empty for a compile that no unit stands for.
    std::chrono::nanoseconds compile_time{};
    /// Whether its native code is known to need no more than the same system.
    bool is_for_any_cpu = false;
  };

  /// A cache folder that a tool works in, besides the run's own.
  struct Folder {
    std::string tool{};
    std::string path{};
    /// Those of the host class, in the process that uses it.
    Variables variables{};
  };

  std::vector<Event> events{};
  std::vector<Folder> folders{};
  Variables facts{};
  /// For each tool, the first likely cause of a miss that was noticed.
  std::map<std::string, std::string> causes{};
  /// For each tool that the hook could not work with, why not.
  std::map<std::string, std::string> troubles{};

  /// Skips a line that a crash has cut.
  static Journal read(const std::string& run_folder);

  static void add_folder(const std::string& run_folder, const Folder& folder);
  static void add_cause(const std::string& run_folder, const std::string& tool,
                        const std::string& cause);
};

}  // namespace preheat::detail
