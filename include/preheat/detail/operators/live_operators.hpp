#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>
#include <utility>

#include <preheat/core/device.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/core/wait.hpp>
#include <preheat/detail/store/compile_turn.hpp>

namespace preheat::detail {

/// An operator of any type.
using AnyOperator = std::shared_ptr<void>;

struct OperatorId {
  std::type_index type;
  std::string config;    ///< In the encoding of `OutArchive`.
  const Device* device;  ///< Threads of one process may work on different GPUs.

  friend auto operator<=>(const OperatorId&, const OperatorId&) = default;
};

/// The operators in memory. No operator is destroyed under the lock, since it may call back.
class LiveOperators {
 public:
  using Map = std::map<OperatorId, AnyOperator>;

  /// The right to build one operator, among this process's threads, for as long as it lives.
  class Turn {
   public:
    /// Goes ahead without the right if `patience` runs out. So does a thread that is itself
    /// building or compiling, at once: the holder might be waiting for it.
    Turn(LiveOperators& live, const OperatorId& id, std::chrono::milliseconds patience)
        : live_(live), id_(id) {
      const bool may_be_awaited = depth() > 0 || CompileTurn::is_compiling();
      wait_until(patience, [&] { return try_take() || may_be_awaited; });
      ++depth();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      --depth();
      const std::lock_guard lock(live_.mutex_);
      if (taken_) live_.builders_.erase(id_);
    }

   private:
    /// The number of builds that this thread is inside.
    static int& depth() {
      thread_local int builds = 0;
      return builds;
    }

    bool try_take() {
      const std::uint64_t generation = fork_generation();
      const std::lock_guard lock(live_.mutex_);
      const auto [place, is_free] = live_.builders_.try_emplace(id_, generation);
      // A builder from before a fork does not exist in this process.
      taken_ = is_free || std::exchange(place->second, generation) != generation;
      return taken_;
    }

    LiveOperators& live_;
    const OperatorId& id_;
    bool taken_ = false;
  };

  AnyOperator find(const OperatorId& id) const {
    const std::lock_guard lock(mutex_);
    const auto found = operators_.find(id);
    return found == operators_.end() ? nullptr : found->second;
  }

  /// Adds `candidate` unless there is an operator already. Returns the one that is kept.
  AnyOperator keep_first(const OperatorId& id, const AnyOperator& candidate) {
    const std::lock_guard lock(mutex_);
    return operators_.try_emplace(id, candidate).first->second;
  }

  void replace(const OperatorId& id, AnyOperator replacement) {
    const std::lock_guard lock(mutex_);
    operators_[id].swap(replacement);
  }

  void clear() {
    Map dropped;
    const std::lock_guard lock(mutex_);
    operators_.swap(dropped);
  }

  std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return operators_.size();
  }

  Map snapshot() const {
    const std::lock_guard lock(mutex_);
    return operators_;
  }

 private:
  mutable Mutex mutex_;
  Map operators_;
  /// The operators that are being built, each with its builder's `fork_generation`.
  std::map<OperatorId, std::uint64_t> builders_;
};

}  // namespace preheat::detail
