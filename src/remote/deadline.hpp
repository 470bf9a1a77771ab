#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "server.hpp"

namespace preheat::detail {

/// When to give up on a call. Bytes that move put it off, so that a large value has the time that
/// it needs, and a reply that only trickles has not. A batch is also given up once it is too large.
class Deadline {
 public:
  Deadline(const Server& server, std::size_t requests)
      : server_(&server), requests_(requests), interruptions_(server.interruptions) {}

  void moved(std::uint64_t bytes) {
    constexpr std::chrono::microseconds per_byte(4);
    // Time in hand covers a server that is still writing an upload to its disk.
    constexpr std::chrono::seconds most_in_hand(10);
    bytes_ += bytes;
    due_ = std::min(due_ + per_byte * static_cast<std::int64_t>(bytes),
                    Clock::now() + server_->timeout + most_in_hand);
  }

  /// Starts afresh, for the next reply of a batch.
  void renew() { due_ = std::max(due_, Clock::now() + server_->timeout); }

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
