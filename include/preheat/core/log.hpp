#pragma once

#include <atomic>
#include <memory>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming): spdlog names it
}

namespace preheat {

/// The logger that preheat writes to. At first it is named "preheat", writes to stderr, and has
/// the level in `PREHEAT_LOG`, or else `warn`.
std::shared_ptr<spdlog::logger> logger();

/// Sends preheat's messages to the host program's logger, at that logger's level.
void set_logger(std::shared_ptr<spdlog::logger> logger);

namespace detail {

enum class LogLevel { debug = 1, info, warn };

bool log_enabled(LogLevel level);
void write_log(LogLevel level, std::string_view message);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> message, Args&&... args) {
  if (log_enabled(level)) write_log(level, fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  log(LogLevel::warn, message, std::forward<Args>(args)...);
}

/// Warns of the first trouble of one kind. Later ones go to the debug log.
class WarnOnce {
 public:
  template <class... Args>
  void warn(fmt::format_string<Args...> message, Args&&... args) {
    log(warned_.exchange(true) ? LogLevel::debug : LogLevel::warn, message,
        std::forward<Args>(args)...);
  }

 private:
  std::atomic<bool> warned_ = false;
};

}  // namespace detail
}  // namespace preheat
