#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/text.hpp>
#include <preheat/detail/store/download.hpp>

namespace preheat::detail {

/// What all calls to one server share.
struct Server {
  /// For messages. Holds no secret.
  std::string name;
  std::chrono::milliseconds timeout;
  std::uint64_t max_value_size;
  std::atomic<std::uint64_t> interruptions = 0;
  /// See `StreamingStore`.
  mutable std::atomic<std::uint64_t> upload_activity = 0;
  mutable std::atomic<std::uint64_t> disconnections = 0;

  [[noreturn]] void fail(std::string_view fault) const {
    throw ServerFailure(Error(ErrorCode::io, "{} {}", name, fault));
  }

  void check_value_size(std::uint64_t size) const {
    if (size > max_value_size) fail("sent more than max_size");
  }

  /// Limits a batch, since all of it is in memory at once.
  void check_batch(std::size_t count, std::uint64_t bytes_so_far) const {
    constexpr std::uint64_t most_bytes = 64 << 20;
    if (count < 2 || bytes_so_far <= most_bytes) return;
    throw Error(ErrorCode::limit_exceeded, "a batch from {} is over {}; ask for fewer at once",
                name, format_size(most_bytes));
  }
};

}  // namespace preheat::detail
