#pragma once

#include <string_view>

#include <preheat/core/bytes.hpp>

namespace preheat::detail {

/// One of Triton's `__grp__*.json` files, with each path's folder replaced by `prefix`. Anything
/// else comes back unchanged.
Bytes relocate_triton_group(const Bytes& group, std::string_view prefix);

}  // namespace preheat::detail
