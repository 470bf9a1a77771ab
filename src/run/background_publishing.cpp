#include <algorithm>

#include <preheat/detail/core/background_thread.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/run/publisher.hpp>

namespace preheat::detail {

BackgroundPublishing::BackgroundPublishing(Publisher& publisher)
    : thread_(start_background_thread([this, &publisher] { work(publisher); })) {}

BackgroundPublishing::~BackgroundPublishing() {
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
}

void BackgroundPublishing::work(Publisher& publisher) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  struct Abandoned {};
  const auto heed_end = [this](std::uint64_t /*done*/, std::uint64_t /*total*/) {
    if (has_ended_) throw Abandoned();
  };
  const auto sleep_for = [this](Clock::duration pause) {
    std::unique_lock lock(mutex_);
    return !ended_.wait_for(lock, pause, [this] { return has_ended_.load(); });
  };

  // It takes two looks to see that compiling has stopped. Large folders are looked at less often.
  constexpr Clock::duration shortest = 4s;
  constexpr Clock::duration longest = 12s;
  WarnOnce failures;
  for (Clock::duration pause = shortest; sleep_for(pause);) {
    const Clock::time_point began = Clock::now();
    try {
      publisher.publish_if_quiet(heed_end);
      pause = std::clamp(100 * (Clock::now() - began), shortest, longest);
    } catch (const Abandoned&) {
      return;
    } catch (const std::exception& error) {
      failures.warn("cannot update the bundle for now: {}", error.what());
      pause = 1min;
    }
  }
}

}  // namespace preheat::detail
