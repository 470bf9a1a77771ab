#pragma once

#include <cstdint>
#include <functional>
#include <mutex>

namespace preheat {

/// Told how far long work has come. Calls may come from any thread, but one at a time.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

namespace detail {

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

}  // namespace detail
}  // namespace preheat
