#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>

#include <preheat/detail/core/background_thread.hpp>
#include <preheat/detail/core/mutex.hpp>

namespace preheat::detail {

/// Calls a function at intervals, on a thread of its own, until it is stopped.
class Heartbeat {
 public:
  /// `beat` must not throw.
  Heartbeat(std::chrono::microseconds interval, std::function<void()> beat) {
    state_->thread = start_background_thread(
        [interval, beat = std::move(beat), ended = state_->end.get_future().share()] {
          while (ended.wait_for(interval) == std::future_status::timeout) beat();
        });
  }
  ~Heartbeat() { stop(); }
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Waits for a beat that is under way. Returns false in a forked child, where the thread, and
  /// whatever it keeps alive, is the parent's.
  bool stop() {
    const bool is_ours = generation_ == fork_generation();
    if (!is_ours) abandon(state_);
    if (state_) state_->end.set_value();
    state_.reset();
    return is_ours;
  }

 private:
  struct State {
    std::promise<void> end;
    std::unique_ptr<std::jthread> thread;
  };

  std::uint64_t generation_ = fork_generation();
  std::unique_ptr<State> state_ = std::make_unique<State>();
};

}  // namespace preheat::detail
