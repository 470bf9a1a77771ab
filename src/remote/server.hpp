#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::detail {

/// What all calls to one server share.
struct Server {
  /// For messages. Holds no secret.
  std::string name;
  std::chrono::milliseconds timeout;
  std::uint64_t max_value_size;
  std::atomic<std::uint64_t> interruptions = 0;

  [[noreturn]] void fail(std::string_view fault) const {
    throw Error(ErrorCode::io, "{} {}", name, fault);
  }

  /// A batch is in memory all at once, and no size is known before its value comes.
  void check_batch(std::size_t count, std::uint64_t bytes_so_far) const {
    constexpr std::uint64_t most_bytes = 64 << 20;
    if (count < 2 || bytes_so_far <= most_bytes) return;
    throw Error(ErrorCode::limit_exceeded, "a batch from {} is over {}; ask for fewer at once",
                name, format_size(most_bytes));
  }
};

}  // namespace preheat::detail
