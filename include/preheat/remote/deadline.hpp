#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include <preheat/remote/link.hpp>

namespace preheat::detail {

/// When to give up on a call. Bytes that move put it off, so that a large value has the time that
/// it needs, and a reply that only trickles has not. A batch is also given up once it is too large.
class Deadline {
 public:
  Deadline(const Link& link, std::size_t requests)
      : link_(&link), requests_(requests), interruptions_(link.interruptions) {}

  void moved(std::uint64_t bytes) {
    constexpr std::chrono::microseconds per_byte(4);
    // Time in hand covers a server that is still writing an upload to its disk.
    constexpr std::chrono::seconds most_in_hand(10);
    bytes_ += bytes;
    due_ = std::min(due_ + per_byte * static_cast<std::int64_t>(bytes),
                    Clock::now() + link_->timeout + most_in_hand);
  }

  /// Starts afresh, for the next reply of a batch.
  void renew() { due_ = std::max(due_, Clock::now() + link_->timeout); }

  /// How many milliseconds to wait before asking again. Throws an `Error` once the time is up.
  int next_wait() const {
    link_->check_batch(requests_, bytes_);
    if (link_->interruptions != interruptions_) link_->fail("was still busy when time ran out");
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due_ - Clock::now());
    if (left.count() <= 0) {
      link_->fail(fmt::format("did not answer in time (timeout={}ms)", link_->timeout.count()));
    }
    return static_cast<int>(std::min<std::int64_t>(left.count(), 50));
  }

 private:
  using Clock = std::chrono::steady_clock;

  const Link* link_;
  std::size_t requests_;
  std::uint64_t bytes_ = 0;
  std::uint64_t interruptions_;
  Clock::time_point due_ = Clock::now() + link_->timeout;
};

}  // namespace preheat::detail
