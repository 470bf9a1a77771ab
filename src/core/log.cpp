#include <atomic>
#include <cstdio>
#include <mutex>
#include <vector>

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <preheat/core/config.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/core/mutex.hpp>

namespace preheat {
namespace {

/// spdlog's own stderr sink has a mutex that a forked child can inherit locked.
class StderrSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    std::fputs(fmt::format("preheat: {}\n", message.payload).c_str(), stderr);
  }
  void flush_() override {}
};

std::shared_ptr<spdlog::logger> make_default_logger() {
  auto logger = std::make_shared<spdlog::logger>("preheat", std::make_shared<StderrSink>());
  logger->set_level(spdlog::level::warn);
  const std::string name = detail::lower_case(detail::setting("PREHEAT_LOG").value_or("warn"));
  const auto level = spdlog::level::from_str(name);
  if (level == spdlog::level::off && name != "off") {
    logger->warn("PREHEAT_LOG={} is not a level; use debug, info, warn or off",
                 detail::quote(name));
  } else {
    logger->set_level(level);
  }
  return logger;
}

struct Loggers {
  detail::Mutex mutex;
  /// Every logger ever set stays alive, so that a hit can ask for the level without a lock.
  std::vector<std::shared_ptr<spdlog::logger>> all{make_default_logger()};
  std::atomic<spdlog::logger*> current = all.back().get();
};

Loggers& loggers() {
  // Never destroyed, since other static objects log as they end.
  return detail::made_once([] { return new Loggers; });
}

spdlog::level::level_enum spdlog_level(detail::LogLevel level) {
  static_assert(static_cast<int>(detail::LogLevel::warn) == spdlog::level::warn);
  return static_cast<spdlog::level::level_enum>(level);
}

}  // namespace

std::shared_ptr<spdlog::logger> logger() {
  const std::scoped_lock lock(loggers().mutex);
  return loggers().all.back();
}

void set_logger(std::shared_ptr<spdlog::logger> logger) {
  if (!logger) throw Error(ErrorCode::invalid_argument, "set_logger needs a logger");
  const std::scoped_lock lock(loggers().mutex);
  loggers().current = loggers().all.emplace_back(std::move(logger)).get();
}

bool detail::log_enabled(LogLevel level) {
  return loggers().current.load()->should_log(spdlog_level(level));
}

void detail::write_log(LogLevel level, std::string_view message) {
  loggers().current.load()->log(spdlog_level(level), message);
}

}  // namespace preheat
