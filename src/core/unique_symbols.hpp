#pragma once

#include <string_view>

#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

/// Turns the GNU-unique symbols of a shared object into weak ones, in `copy`, which holds `image`.
///
/// GCC makes the statics of inline functions and templates unique. The loader then gives all
/// libraries one instance of each, whatever `RTLD_LOCAL` says, and never unloads the first.
/// A malformed image is left for the loader to refuse.
void weaken_unique_symbols(std::string_view image, const File& copy);

}  // namespace preheat::detail
