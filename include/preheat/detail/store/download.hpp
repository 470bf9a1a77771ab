#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/progress.hpp>
#include <preheat/store/store.hpp>

namespace preheat {
class DiskCache;
}

namespace preheat::detail {

/// The `ErrorCode::io` of a server, as opposed to that of this machine's disk.
struct PREHEAT_API ServerFailure : Error {
  explicit ServerFailure(const Error& error) : Error(error) {}
};

/// Where the entries of one call to a server arrive. Large ones go straight into the disk cache,
/// so that they are written once and are never in memory.
class PREHEAT_API Download {
 public:
  using WriteAt = std::function<void(std::uint64_t offset, std::string_view data)>;
  using Fill = std::function<void(const WriteAt&)>;

  /// `local` is the type's store, or null if nothing may be stored.
  explicit Download(Store* local = nullptr, Progress progress = {});

  /// The `size` bytes of content that `fill` writes, in any order. `fill` must throw unless they
  /// are what the entry's `head` describes. It is called again if the disk fails.
  Bytes receive(ArtifactType type, const Key& key, std::string_view head, std::uint64_t size,
                const Fill& fill);

  /// Whether `receive` has put this entry in the disk cache.
  bool has_stored(const Entry& entry) const;

 private:
  DiskCache* disk_;
  Progress progress_;
  std::vector<Bytes> stored_;
};

}  // namespace preheat::detail
