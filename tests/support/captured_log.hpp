#pragma once

#include <memory>
#include <string>
#include <vector>

#include <preheat/detail/core/log.hpp>

namespace preheat::testing {

/// Collects preheat's messages, from `level` up, for as long as this object lives.
class CapturedLog {
 public:
  explicit CapturedLog(detail::LogLevel level = detail::LogLevel::warn);
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog();

  std::vector<std::string> lines() const;

 private:
  std::shared_ptr<spdlog::logger> before_ = logger();
  std::shared_ptr<spdlog::logger> capturing_;
};

}  // namespace preheat::testing
