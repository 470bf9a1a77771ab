#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <preheat/detail/core/mutex.hpp>

namespace preheat::detail {

/// Idle connections, so that each thread can have one to itself.
///
/// A forked child neither uses nor closes its parent's: even closing TLS would write to them.
template <class Connection>
class Pool {
 public:
  Pool() = default;
  ~Pool() { abandon_inherited(); }

  /// Null if none is idle.
  std::unique_ptr<Connection> take() {
    const std::scoped_lock lock(mutex_);
    abandon_inherited();
    if (idle_.empty()) return nullptr;
    auto connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void give_back(std::unique_ptr<Connection> connection) {
    constexpr std::size_t most_idle = 16;
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < most_idle) idle_.push_back(std::move(connection));
  }

 private:
  void abandon_inherited() noexcept {
    if (std::exchange(generation_, fork_generation()) == fork_generation()) return;
    for (auto& connection : idle_) abandon(connection);
    idle_.clear();
  }

  Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::uint64_t generation_ = fork_generation();
};

}  // namespace preheat::detail
