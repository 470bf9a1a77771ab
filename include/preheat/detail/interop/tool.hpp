#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/interop/host_class.hpp>

// What preheat knows of other compilers' caches. src/interop/tool_table.cpp has the rows.

namespace preheat::detail {

/// Patterns of the shell, in which `*` does not match a slash.
using Patterns = std::vector<const char*>;

bool matches_any(const Patterns& patterns, const std::string& text);

/// Which hosts a unit serves: all that are alike in what the tool's own keys leave out.
enum class Reach {
  any_host,
  same_system,  ///< The same architecture and libc.
  same_gpu,     ///< The same model of GPU.
  same_class,   ///< The same `HostClass`.
};

/// What the hook does for a tool, inside its process.
enum class Hook {
  none,
  /// It reports each unit that is reused or compiled.
  reports,
  /// As well, a unit that it does not report may be incomplete, and is never saved.
  vouches,
  /// As well, the tool's own keys are incomplete. Only the hook leads it to the workspace.
  completes_keys,
};

struct Unit;

struct Tool {
  std::string name;
  /// The Python package whose import shows that a process uses the tool.
  std::string package{};
  /// The variable that names the tool's cache folder.
  std::string variable{};
  /// Further variables that name that folder, each with what follows the folder in its value.
  Variables subfolders{};
  /// Variables by which a user chooses the folder less directly, each with the rest of its path.
  Variables homes{};
  /// Variables without which the cache would leave things out.
  Variables settings{};
  /// Variables without which it could not move. They change its keys, so a user's folder has none.
  Variables moving_settings{};

  /// Paths in a cache folder by which `pack` knows that it is this tool's.
  Patterns signs{};
  /// Names that are never carried, besides those of every tool. A folder's ends with a slash.
  Patterns scratch{};

  /// Paths of the folders that are each one unit.
  Patterns unit_folders{};
  /// The unit of a file outside those, or nothing if such files are not carried.
  std::string_view (*unit_of_other)(std::string_view path) = nullptr;
  /// The name of the file by which the tool finds a unit. It is removed first, and written last.
  Patterns heads{};
  /// Units whose files are alternatives, so that those of two hosts add up.
  Patterns additive{};
  /// Units that hold measurements and no code, and so are safe to keep without a report from the
  /// hook.
  Patterns measurements{};
  /// Whether the tool can use a unit. One that a crash has torn is left out.
  bool (*is_whole)(const std::string& folder, const Unit& unit) = nullptr;
  /// A head's content, with the folder in each absolute path replaced by `prefix`.
  Bytes (*relocate)(const Bytes& head, std::string_view prefix) = nullptr;

  Reach reach = Reach::same_class;
  /// The reach of a unit with a file of such a name.
  std::vector<std::pair<const char*, Reach>> exceptions{};
  Hook hook = Hook::none;
  /// Whether its folders are Ninja's, which go by files' times and not by their contents.
  bool uses_ninja = false;
  /// Whether, outside `run`, its folder can hit only at the path where it was made.
  bool depends_on_path = false;
  /// Whether its files are made from published ones alone, and so can hold no secret.
  bool is_public = false;

  /// The unit that holds a file; empty if the file is not carried.
  std::string unit_of(const std::string& path) const;
  /// Whether the path, within the tool's folder, is one of its `signs`.
  bool shows_sign(const char* path) const;
  bool is_scratch(std::string_view file_name, bool is_folder) const;
  bool is_head(std::string_view path) const;
};

std::span<const Tool> known_tools();

/// The tool of the table with this name. Any other name gives a tool of which nothing is known:
/// each of its files is a unit, for one class of hosts.
const Tool& tool_named(const std::string& name);

/// The tool that `--cache VARIABLE` stands for. Throws an `Error` unless that names a variable.
const Tool& tool_of_variable(const std::string& variable);

inline std::string_view last_part_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// Where a file lies in a tool's cache: the tool, and how much of the path leads to its folder.
struct Owner {
  const Tool* tool = nullptr;
  std::string root{};
};

/// Finds the tools' folders among the paths by their signs, and gives a function that says whose
/// each path is. What lies in none of them belongs to the tool with no name.
std::function<Owner(const std::string&)> find_owners(const std::vector<std::string>& paths,
                                                     const std::vector<Owner>& known = {});

}  // namespace preheat::detail
