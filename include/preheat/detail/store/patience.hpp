#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include <preheat/detail/core/wait.hpp>

namespace preheat::detail {

/// The time that one call may spend waiting for other compiles, over all of its waits.
class Patience {
 public:
  explicit Patience(std::chrono::milliseconds limit, std::function<bool()> is_cancelled = {})
      : limit_(limit), is_cancelled_(std::move(is_cancelled)) {}

  /// Calls `done()` at least once, and then until it returns true. Returns false if the time ran
  /// out or the caller cancelled.
  bool wait_until(const std::function<bool()>& done,
                  std::chrono::milliseconds longest_pause = std::chrono::milliseconds(5)) {
    if (done()) return true;
    const auto start = std::chrono::steady_clock::now();
    const auto left = limit_ - std::chrono::floor<std::chrono::milliseconds>(waited_);
    const auto is_over = [&] {
      was_cancelled_ = is_cancelled_ && is_cancelled_();
      return was_cancelled_ || done();
    };
    has_run_out_ = left.count() <= 0 || !detail::wait_until(left, is_over, longest_pause);
    waited_ += std::chrono::steady_clock::now() - start;
    return !has_run_out_ && !was_cancelled_;
  }

  std::chrono::nanoseconds waited() const noexcept { return waited_; }
  bool has_run_out() const noexcept { return has_run_out_; }
  bool was_cancelled() const noexcept { return was_cancelled_; }

 private:
  std::chrono::milliseconds limit_;
  std::function<bool()> is_cancelled_;
  std::chrono::nanoseconds waited_{};
  bool has_run_out_ = false;
  bool was_cancelled_ = false;
};

}  // namespace preheat::detail
