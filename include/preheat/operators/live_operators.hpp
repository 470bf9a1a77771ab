#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <typeindex>
#include <utility>

#include <preheat/core/mutex.hpp>
#include <preheat/core/parallel.hpp>

namespace preheat::detail {

/// An operator of any type.
using AnyOperator = std::shared_ptr<void>;

struct OperatorId {
  std::type_index type;
  std::string config;  ///< In the encoding of `OutArchive`.

  friend auto operator<=>(const OperatorId&, const OperatorId&) = default;
};

/// The operators in memory. No operator is destroyed under the lock, since it may call back.
class LiveOperators {
 public:
  using Map = std::map<OperatorId, AnyOperator>;

  /// The right to build one operator, among this process's threads, for as long as it lives.
  class Turn {
   public:
    /// Goes ahead without the right if `patience` runs out, or if this thread has it already.
    Turn(LiveOperators& live, const OperatorId& id, std::chrono::milliseconds patience)
        : live_(live), id_(id) {
      wait_until(patience, [this] { return try_take(); });
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(live_.mutex_);
      if (taken_) live_.builders_.erase(id_);
    }

   private:
    bool try_take() {
      const Builder self{std::this_thread::get_id(), fork_generation()};
      const std::lock_guard lock(live_.mutex_);
      const auto [place, is_free] = live_.builders_.try_emplace(id_, self);
      Builder& builder = place->second;
      // A builder from before a fork does not exist in this process.
      taken_ = is_free || builder.generation != self.generation;
      if (taken_) builder = self;
      return builder.thread == self.thread;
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
  struct Builder {
    std::thread::id thread;
    std::uint64_t generation;
  };

  mutable Mutex mutex_;
  Map operators_;
  std::map<OperatorId, Builder> builders_;
};

}  // namespace preheat::detail
