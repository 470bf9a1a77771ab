#pragma once

#include <memory>

#include <preheat/core/api.hpp>

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming): spdlog names it
}

namespace preheat {

/// The logger that preheat writes to. At first it is named "preheat", writes to stderr, and has
/// the level in `PREHEAT_LOG`, or else `warn`.
PREHEAT_API std::shared_ptr<spdlog::logger> logger();

/// Sends preheat's messages to the host program's logger, at that logger's level.
PREHEAT_API void set_logger(std::shared_ptr<spdlog::logger> logger);

}  // namespace preheat
