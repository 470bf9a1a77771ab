#pragma once

#include <atomic>
#include <string_view>
#include <utility>

#include <preheat/core/api.hpp>
#include <preheat/core/log.hpp>
#include <preheat/detail/core/fmt.hpp>

namespace preheat::detail {

enum class LogLevel { debug = 1, info, warn };

PREHEAT_API bool log_enabled(LogLevel level);
PREHEAT_API void write_log(LogLevel level, std::string_view message);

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

}  // namespace preheat::detail
