#include "support/captured_log.hpp"

#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

namespace preheat::testing {
namespace {

class LineSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::vector<std::string> lines() {
    const std::scoped_lock lock(mutex_);
    return lines_;
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    lines_.emplace_back(message.payload.data(), message.payload.size());
  }
  void flush_() override {}

  std::vector<std::string> lines_;
};

}  // namespace

CapturedLog::CapturedLog(detail::LogLevel level)
    : capturing_(std::make_shared<spdlog::logger>("test", std::make_shared<LineSink>())) {
  capturing_->set_level(static_cast<spdlog::level::level_enum>(level));
  set_logger(capturing_);
}

CapturedLog::~CapturedLog() { set_logger(before_); }

std::vector<std::string> CapturedLog::lines() const {
  return static_cast<LineSink&>(*capturing_->sinks().front()).lines();
}

}  // namespace preheat::testing
