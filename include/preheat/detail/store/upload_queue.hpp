#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace preheat::detail {

/// Uploads that a thread runs in order, off the compile's path.
/// A forked child starts with none.
///
/// The queue's end, or the program's if that comes first, waits for them as long as they move. It
/// drops those that are still put off.
class UploadQueue {
 public:
  struct Upload {
    /// Returns false to be put off, with all behind it, and called again soon. Must not throw.
    std::function<bool()> run;
    std::uint64_t bytes;  ///< The memory that it holds while it waits.
  };

  struct Options {
    std::uint64_t most_bytes;
    /// How long that last wait goes on after the uploads have stopped moving.
    std::chrono::milliseconds final_wait;
    /// Makes the upload that is in progress end soon.
    std::function<void()> interrupt;
    /// Grows while the upload that is in progress moves.
    std::function<std::uint64_t()> activity = [] { return std::uint64_t{0}; };
  };

  explicit UploadQueue(Options options);
  ~UploadQueue();
  UploadQueue(const UploadQueue&) = delete;
  UploadQueue& operator=(const UploadQueue&) = delete;

  /// Returns false if there is no room, or that last wait has begun. Never waits.
  bool push(Upload upload);

  /// Returns false if the uploads stand still for `patience`, and at once if they are put off.
  bool flush(std::chrono::milliseconds patience);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace preheat::detail
