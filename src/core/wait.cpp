#include <algorithm>
#include <thread>

#include <preheat/detail/core/wait.hpp>

namespace preheat::detail {

bool wait_until(std::chrono::milliseconds patience, const std::function<bool()>& done,
                std::chrono::milliseconds longest_pause) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  while (!done()) {
    const auto waited = Clock::now() - start;
    if (std::chrono::floor<std::chrono::milliseconds>(waited) >= patience) return false;
    // Most waits are over sooner than the shortest sleep.
    if (waited < 100us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, longest_pause));
    }
  }
  return true;
}

}  // namespace preheat::detail
