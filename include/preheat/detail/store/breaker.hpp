#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

#include <preheat/detail/core/mutex.hpp>

namespace preheat::detail {

/// Rests a server that keeps failing, so that its trouble costs a compile little time.
///
/// A rest lasts as long as the outage has so far, and ten times as long as the last call wasted,
/// within bounds. Then one call goes through, and its success ends the rest.
class Breaker {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int most_failures = 3;
  /// Slow failures bring on the rest sooner.
  static constexpr std::chrono::milliseconds most_wasted{1500};
  static constexpr std::chrono::seconds shortest_rest{1};
  static constexpr std::chrono::seconds longest_rest{120};

  /// Whether to make a call. Report its outcome if so.
  bool admits(Clock::time_point now) {
    const std::scoped_lock lock(mutex_);
    if (now < outage_.rest_end) return false;
    outage_.rest_end = outage_.rest == Clock::duration() ? Clock::time_point() : now + outage_.rest;
    return true;
  }

  void succeeded() {
    const std::scoped_lock lock(mutex_);
    outage_ = {};
  }

  void failed(Clock::time_point start, Clock::time_point end) {
    const std::scoped_lock lock(mutex_);
    if (outage_.failures++ == 0) outage_.start = start;
    outage_.wasted += end - start;
    if (outage_.failures < most_failures && outage_.wasted < most_wasted) return;
    outage_.rest = std::clamp<Clock::duration>(std::max(end - outage_.start, 10 * (end - start)),
                                               shortest_rest, longest_rest);
    outage_.rest_end = end + outage_.rest;
  }

  /// Whether `admits` would say no.
  bool rests(Clock::time_point now) {
    const std::scoped_lock lock(mutex_);
    return now < outage_.rest_end;
  }

  /// Whether the last call failed.
  bool is_failing() {
    const std::scoped_lock lock(mutex_);
    return outage_.failures > 0;
  }

 private:
  struct Outage {
    long failures = 0;
    Clock::duration wasted{};
    Clock::duration rest{};
    Clock::time_point start{};
    Clock::time_point rest_end{};
  };

  Mutex mutex_;
  Outage outage_;
};

}  // namespace preheat::detail
