#pragma once

#include <string>
#include <string_view>

#include <preheat/core/bytes.hpp>
#include <preheat/detail/interop/unit.hpp>

// Triton ends a compile by writing a group, `__grp__*.json`, which lists the kernel's other files
// by their absolute paths.

namespace preheat::detail {

/// The group, with each path's folder replaced by `prefix`. Anything else comes back unchanged.
Bytes relocate_triton_group(const Bytes& group, std::string_view prefix);

/// Whether each group and all that it lists can be read. A compile that wrote none is unfinished.
bool is_whole_triton_kernel(const std::string& folder, const Unit& unit);

}  // namespace preheat::detail
