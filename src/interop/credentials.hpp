#pragma once

#include <string_view>
#include <vector>

namespace preheat::detail {

/// The parts of a variable's value that no bundle may hold: all of it if the name says that it is a
/// secret, and the credentials of each URL in it.
std::vector<std::string_view> credentials_in(std::string_view name, std::string_view value);

}  // namespace preheat::detail
