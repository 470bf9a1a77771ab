#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "server.hpp"

namespace preheat::detail {

/// When to give up on a call. The timeout grows by a second for every 250 kB transferred, so a
/// large value gets the time that it needs, and a reply that only trickles does not.
class Deadline {
 public:
  /// A batch of several `requests` is also given up once it is too large.
  explicit Deadline(const Server& server, std::size_t requests = 1)
      : server_(&server), requests_(requests), interruptions_(server.interruptions) {}

  void moved(std::uint64_t bytes) {
    constexpr std::chrono::microseconds per_byte(4);
    // The time that is saved up covers a stall, or a server that writes an upload to its disk.
    constexpr std::chrono::seconds most_saved(10);
    bytes_ += bytes;
    const auto latest = std::max(due_, Clock::now() + server_->timeout + most_saved);
    due_ = std::min(due_ + per_byte * static_cast<std::int64_t>(bytes), latest);
  }

  /// Allows at least the whole timeout from now, and `extra`.
  void renew(std::chrono::milliseconds extra = {}) {
    due_ = std::max(due_, Clock::now() + server_->timeout + extra);
  }

  /// How many milliseconds to wait before asking again. Throws an `Error` once the time is up.
  int next_wait() const {
    server_->check_batch(requests_, bytes_);
    if (server_->interruptions != interruptions_) server_->fail("was still busy when time ran out");
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due_ - Clock::now());
    if (left.count() <= 0) {
      server_->fail(fmt::format("did not answer in time (timeout={}ms)", server_->timeout.count()));
    }
    return static_cast<int>(std::min<std::int64_t>(left.count(), 50));
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Server* server_;
  std::size_t requests_;
  std::uint64_t bytes_ = 0;
  std::uint64_t interruptions_;
  Clock::time_point due_ = Clock::now() + server_->timeout;
};

}  // namespace preheat::detail
