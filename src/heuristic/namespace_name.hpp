#pragma once

#include <string_view>

namespace preheat::heuristic {

/// Throws an `Error` unless a header can open a namespace of this name, such as `tuned::mm`.
void check_namespace_name(std::string_view name);

}  // namespace preheat::heuristic
