#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>

namespace preheat {

/// Reads `1048576`, `500MB`, `500M`, `5Gi` or `1.5 GiB`. The error calls the text `name`.
PREHEAT_API std::uint64_t parse_size(std::string_view name, std::string_view text);

/// Reads `90s`, `20m`, `30min`, `12h`, `7d` or `0`. The error calls the text `name`.
PREHEAT_API std::chrono::milliseconds parse_duration(std::string_view name, std::string_view text);

/// As in `812 B` and `1.5 MiB`.
PREHEAT_API std::string format_size(std::uint64_t bytes);

}  // namespace preheat
