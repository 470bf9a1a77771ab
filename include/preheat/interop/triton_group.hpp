#pragma once

#include <string_view>

#include <preheat/core/bytes.hpp>

namespace preheat::detail {

/// Whether this is the file in which Triton lists one kernel's other files, by absolute path.
inline bool is_triton_group(std::string_view path) {
  return path.substr(path.rfind('/') + 1).starts_with("__grp__") && path.ends_with(".json");
}

/// The group, with each path's folder replaced by `prefix`. Anything else comes back unchanged.
Bytes relocate_triton_group(const Bytes& group, std::string_view prefix);

}  // namespace preheat::detail
