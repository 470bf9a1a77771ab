#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <preheat/detail/core/container.hpp>
#include <preheat/detail/core/parallel.hpp>

namespace preheat::detail {

std::size_t core_count() {
  static constinit std::atomic<std::size_t> room = 0;
  if (room == 0) room = ContainerLimits::read().threads();
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? CPU_COUNT(&allowed)
                                : std::thread::hardware_concurrency();
  return std::clamp<std::size_t>(cores, 1, room);
}

// The threads last for one call: a pool would not survive a fork.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  thread_local bool working = false;
  if (working || count < 2) {
    for (std::size_t i = 0; i < count; ++i) work(i);
    return;
  }

  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_work = [&] {
    working = true;
    try {
      for (std::size_t i = next++; i < count && !failed; i = next++) work(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    working = false;
  };

  std::vector<std::jthread> helpers;
  try {
    const std::size_t threads = std::min(count, core_count());
    while (helpers.size() + 1 < threads) helpers.emplace_back(take_work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
  take_work();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace preheat::detail
