#pragma once

#include <map>
#include <optional>
#include <string>

#include <preheat/core/api.hpp>

namespace preheat::detail {

/// The variable's value; nothing if it is unset or empty.
PREHEAT_API std::optional<std::string> environment(const char* name);

/// As `environment`, without the white space and the quotes that env files leave around a value.
PREHEAT_API std::optional<std::string> setting(const char* name);

/// Every variable, by name.
std::map<std::string, std::string> whole_environment();

}  // namespace preheat::detail
