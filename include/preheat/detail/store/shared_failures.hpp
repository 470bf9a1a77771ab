#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {

/// Carries the message of a failed compile to those who wait for it, in this process and in others
/// on the cache folder. Keys share a few slots, so nothing needs cleaning up. Never throws for a
/// file's troubles.
class SharedFailures {
 public:
  struct Failure {
    Key key;  ///< With the inputs that the compile read.
    std::string message;
    /// The working folder, if the compile tracks inputs. It may have failed for want of a file
    /// that it never reported, and that another checkout has.
    std::string folder;
    /// When it failed. It only tells one failure from the next, since hosts' clocks differ.
    std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();

    friend bool operator==(const Failure&, const Failure&) = default;
  };

  /// With no folder, failures reach only this process's threads.
  explicit SharedFailures(std::optional<CacheFolder> folder) : folder_(std::move(folder)) {}

  void publish(ArtifactType type, Failure failure);

  /// The key's last failure, however old, if no other key's has taken its slot.
  std::optional<Failure> last(ArtifactType type, const Key& key);

  static void clear(const TypeFolder& folder);

 private:
  static constexpr std::size_t slot_count = 16;
  static std::size_t slot_of(const Key& key) { return key.digest().prefix() % slot_count; }

  std::optional<CacheFolder> folder_;
  Mutex mutex_;
  /// Those that could not be written to the folder.
  std::array<std::optional<std::pair<ArtifactType, Failure>>, slot_count> unwritten_;
};

}  // namespace preheat::detail
