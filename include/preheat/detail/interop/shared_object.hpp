#pragma once

#include <string>

namespace preheat::detail {

/// Whether a shared object lacks its end. Loading it would raise SIGBUS, while without it the tool
/// builds it again.
bool is_cut_short(const std::string& path);

}  // namespace preheat::detail
