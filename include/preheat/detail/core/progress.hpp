#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

#include <preheat/core/progress.hpp>

namespace preheat::detail {

/// Reports one of several equal steps to `whole`, which so runs from start to end only once.
inline Progress step_of(const Progress& whole, std::uint64_t step, std::uint64_t steps) {
  if (!whole) return {};
  return [&whole, step, steps](std::uint64_t done, std::uint64_t total) {
    constexpr std::uint64_t ticks = 1000;
    whole(step * ticks + (done < total ? done * ticks / total : ticks), steps * ticks);
  };
}

/// Adds up the work of many threads for a `Progress`, which may be empty.
class ProgressCounter {
 public:
  ProgressCounter(const Progress& progress, std::uint64_t total)
      : progress_(progress), total_(total) {}

  void add(std::uint64_t amount) {
    if (!progress_) return;
    const std::scoped_lock lock(mutex_);
    done_ += amount;
    progress_(done_ < total_ ? done_ : total_, total_);
  }

 private:
  const Progress& progress_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  std::mutex mutex_;
};

}  // namespace preheat::detail
