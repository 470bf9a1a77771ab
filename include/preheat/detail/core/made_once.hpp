#pragma once

#include <atomic>
#include <mutex>
#include <type_traits>

#include <preheat/detail/core/mutex.hpp>

namespace preheat::detail {

/// The object that the first call of this lambda points to, for the rest of the program.
///
/// It stands in for a function's static, whose guard a forked child can inherit locked. Here a fork
/// waits for the making, and glibc's `call_once` starts afresh in a child that slips in before.
template <class Make>
auto& made_once(Make make) {
  static constinit std::atomic<std::invoke_result_t<Make>> made = nullptr;
  static constinit std::once_flag once;
  if (made.load(std::memory_order_acquire) == nullptr) {
    std::call_once(once, [&] {
      Mutex holds_forks;
      const std::scoped_lock lock(holds_forks);
      if (made.load() == nullptr) made = make();
    });
  }
  return *made.load(std::memory_order_acquire);
}

}  // namespace preheat::detail
