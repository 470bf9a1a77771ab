#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <mutex>

#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/interop/tool.hpp>

namespace preheat::detail {
namespace {

/// Where each part of the path ends.
std::vector<std::size_t> part_ends(std::string_view path) {
  std::vector<std::size_t> ends;
  for (auto at = path.find('/'); at != std::string_view::npos; at = path.find('/', at + 1)) {
    ends.push_back(at);
  }
  ends.push_back(path.size());
  return ends;
}

/// The tool's folder, with a slash unless it is empty, if the path shows one of its signs.
std::optional<std::string> root_by_sign(const Tool& tool, const std::string& path) {
  for (std::size_t start = 0; start < path.size(); start = path.find('/', start) + 1) {
    if (tool.shows_sign(&path[start])) return path.substr(0, start);
    if (path.find('/', start) == std::string::npos) break;
  }
  return std::nullopt;
}

}  // namespace

bool matches_any(const Patterns& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, text.c_str(), FNM_PATHNAME) == 0;
  });
}

std::string Tool::unit_of(const std::string& path) const {
  if (!unit_folders.empty()) {
    for (const std::size_t end : part_ends(path)) {
      if (std::string start = path.substr(0, end); matches_any(unit_folders, start)) return start;
    }
  }
  if (unit_of_other == nullptr) return {};
  const std::string_view unit = unit_of_other(path);
  return unit.empty() ? path : std::string(unit);
}

bool Tool::shows_sign(const char* path) const {
  return std::ranges::any_of(signs, [&](const char* sign) {
    return fnmatch(sign, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
  });
}

bool Tool::is_scratch(std::string_view file_name, bool is_folder) const {
  static const Patterns of_all = {"locks/", "__pycache__/", "tmp.*/", ".preheat-*/", ".preheat-*",
                                  "lock",   "*.lock",       "*.tmp",  "tmp.pid_*",   ".nfs*"};
  const std::string marked = std::string(file_name) + (is_folder ? "/" : "");
  return matches_any(of_all, marked) || matches_any(scratch, marked);
}

bool Tool::is_head(std::string_view path) const {
  return !heads.empty() && matches_any(heads, std::string(last_part_of(path)));
}

const Tool& tool_named(const std::string& name) {
  const auto known = std::ranges::find(known_tools(), name, &Tool::name);
  if (known != known_tools().end()) return *known;

  static Mutex mutex;
  static std::map<std::string, Tool> others;
  const std::scoped_lock lock(mutex);
  const auto each_file = [](std::string_view path) { return path; };
  return others.try_emplace(name, Tool{.name = name, .variable = name, .unit_of_other = each_file})
      .first->second;
}

const Tool& tool_of_variable(const std::string& variable) {
  // Capitals keep these apart from the names in the table.
  if (variable.empty() || variable.size() > 64 ||
      variable.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                "{} is not the name of a variable; use 1 to 64 of the characters A-Z, 0-9 and _",
                quote(variable));
  }
  const auto known = std::ranges::find(known_tools(), variable, &Tool::variable);
  return known != known_tools().end() ? *known : tool_named(variable);
}

std::function<Owner(const std::string&)> find_owners(const std::vector<std::string>& paths,
                                                     const std::vector<Owner>& known) {
  std::map<std::string, const Tool*> roots;
  for (const std::string& path : paths) {
    for (const Tool& tool : known_tools()) {
      const auto root = root_by_sign(tool, path);
      if (!root) continue;
      // Of two tools in one folder, the earlier in the table has it.
      const auto found = roots.try_emplace(*root, &tool).first;
      found->second = std::min(found->second, &tool);
      break;
    }
  }
  for (const Owner& owner : known) roots.try_emplace(owner.root, owner.tool);
  roots.try_emplace("", &tool_named(""));

  return [roots = std::move(roots)](const std::string& path) {
    for (std::string root = path;;) {
      root.resize(root.size() < 2 ? 0 : root.rfind('/', root.size() - 2) + 1);
      if (const auto found = roots.find(root); found != roots.end())
        return Owner{found->second, root};
    }
  };
}

}  // namespace preheat::detail
