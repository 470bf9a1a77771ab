#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/bytes.hpp>
#include <preheat/core/error.hpp>

// Every failure throws an `Error` that names the path and the system's reason.

namespace preheat {

using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

/// All of a file or a pipe. Large files are mapped, so the file must not change while the result
/// is in use.
PREHEAT_API Bytes read_file(const std::string& path);

/// Writes a file that appears whole or not at all. A link is followed, and a file that is
/// replaced keeps its permissions.
PREHEAT_API void write_file(const std::string& path, std::string_view content);

}  // namespace preheat
