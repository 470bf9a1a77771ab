#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

#include <preheat/core/staged_file.hpp>

// What its name tells about a file in a tool's cache folder.

namespace preheat::detail {

inline std::string_view last_part_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

inline bool is_scratch_folder(std::string_view name) {
  return name == "locks" || name == "__pycache__" || name.starts_with("tmp.");
}

inline bool is_scratch_file(std::string_view name) {
  return name == "lock" || name.ends_with(".lock") || name.ends_with(".tmp") ||
         name.starts_with("tmp.pid_") || name.starts_with(".nfs") ||
         name.starts_with(StagedFile::name_prefix);
}

inline bool is_named_as_shared_object(std::string_view path) {
  return path.ends_with(".so") || last_part_of(path).find(".so.") != std::string_view::npos;
}

/// Whether this is the file in which Triton lists one kernel's other files, by absolute path.
inline bool is_triton_group(std::string_view path) {
  return last_part_of(path).starts_with("__grp__") && path.ends_with(".json");
}

inline bool is_inductor_file(std::string_view path) {
  const std::string rooted = fmt::format("/{}", path);
  const auto has = [&](std::string_view part) { return rooted.find(part) != std::string::npos; };
  // Generated code is named by a hash of 52 letters, as in `wd/cwd...cmv.main.cpp`.
  const std::string_view name = last_part_of(path);
  const bool is_code = name.starts_with('c') && name.find('.') == 52 &&
                       has(fmt::format("/{}/{}", name.substr(1, 2), name));
  return is_code || has("/fxgraph/") || has("/aotautograd/") || path.starts_with("inductor/");
}

}  // namespace preheat::detail
