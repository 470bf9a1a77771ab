#pragma once

#include <algorithm>
#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <preheat/detail/core/mutex.hpp>
#include <preheat/heuristic/log_writer.hpp>

namespace preheat::heuristic {

/// One run of a compiler's autotuner.
struct Tuning {
  std::string name{};
  std::string inputs{};                ///< Any text that tells these inputs from others.
  std::vector<std::string> choices{};  ///< In any order.

  friend auto operator<=>(const Tuning&, const Tuning&) = default;
};

/// Carries an autotuner's timings to whoever asked about that very tuning. Safe from many threads.
class TimingReports {
 public:
  using Listener = std::function<void(std::span<const Timing>)>;
  /// The subscription ends with the last copy of this, which may outlive the `TimingReports`.
  using Subscription = std::shared_ptr<const void>;

  [[nodiscard]] Subscription subscribe(Tuning tuning, Listener listener) {
    std::ranges::sort(tuning.choices);
    return std::make_shared<Membership>(state_, std::move(tuning), std::move(listener));
  }

  /// Calls the tuning's listeners on this thread, and returns how many they were. The timings may
  /// cover only some of the choices. A listener's exception passes through.
  std::size_t report(Tuning tuning, std::span<const Timing> timings) const {
    std::ranges::sort(tuning.choices);
    std::vector<std::shared_ptr<const Listener>> listeners;
    {
      const std::scoped_lock lock(state_->mutex);
      const auto [first, last] = state_->listeners.equal_range(tuning);
      for (auto entry = first; entry != last; ++entry) listeners.push_back(entry->second);
    }
    for (const auto& listener : listeners) (*listener)(timings);
    return listeners.size();
  }

 private:
  using Listeners = std::multimap<Tuning, std::shared_ptr<const Listener>>;

  struct State {
    detail::Mutex mutex;
    Listeners listeners;
  };

  class Membership {
   public:
    Membership(std::shared_ptr<State> state, Tuning tuning, Listener listener)
        : state_(std::move(state)),
          listener_(std::make_shared<const Listener>(std::move(listener))) {
      const std::scoped_lock lock(state_->mutex);
      entry_ = state_->listeners.emplace(std::move(tuning), listener_);
    }
    Membership(const Membership&) = delete;
    Membership& operator=(const Membership&) = delete;
    ~Membership() {
      const std::scoped_lock lock(state_->mutex);
      state_->listeners.erase(entry_);
    }

   private:
    std::shared_ptr<State> state_;
    /// Held here too, so that what it captured is never destroyed under the mutex.
    std::shared_ptr<const Listener> listener_;
    Listeners::iterator entry_;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace preheat::heuristic
