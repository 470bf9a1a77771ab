#pragma once

#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {

/// A C++17 header that makes the model's decisions with the standard library alone. Names from
/// the log appear in it only as string literals.
///
/// Throws an `Error` if `name_space` is not identifiers joined by `::`, or C++ reserves one of
/// them.
PREHEAT_API std::string generate_header(const Model& model, std::string_view name_space);

}  // namespace preheat::heuristic
