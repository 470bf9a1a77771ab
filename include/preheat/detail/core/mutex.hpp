#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include <preheat/core/api.hpp>

namespace preheat::detail {

/// A mutex that a forked child finds unlocked, with the data under it whole: `fork` waits until
/// no thread holds one. It spins, so hold it briefly, and never around a wait or a user's code.
class PREHEAT_API Mutex {
 public:
  Mutex();
  ~Mutex();
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  bool try_lock() noexcept { return !locked_.exchange(true, std::memory_order_acquire); }
  void lock() noexcept {
    if (!try_lock()) wait_and_lock();
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  void wait_and_lock() noexcept;

  std::atomic<bool> locked_ = false;
};

/// Changes in a forked child, so that it can tell its own state from what it inherited.
PREHEAT_API std::uint64_t fork_generation() noexcept;

/// Lets go of an object without destroying it. That is all that a forked child can do with its
/// parent's threads and connections.
template <class T>
void abandon(std::unique_ptr<T>& inherited) noexcept {
  [[maybe_unused]] const T* const left = inherited.release();
}

}  // namespace preheat::detail
