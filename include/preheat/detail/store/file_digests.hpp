#pragma once

#include <optional>
#include <string>
#include <utility>

#include <preheat/core/digest.hpp>
#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {

/// The digest of the file at a path; nothing if no file is there.
using FileState = std::optional<Digest>;

/// The clock that the kernel stamps files with. It lags the system's by up to a tick.
Time file_clock();

/// Digests of files, remembered in the cache folder so that a hit need not read each header again.
///
/// A digest is remembered under the file's inode, size, modification time and change time. No
/// program can set the last, so an edit is seen whatever time it is given. Files are read every
/// time where that can't be relied on: on a network file system, in a read-only image, and
/// just after a change. Use it from one thread at a time.
class FileDigests {
 public:
  /// With no folder, nothing is remembered.
  FileDigests(const CacheFolder* folder, bool writable) : folder_(folder), writable_(writable) {}

  /// Throws an `Error` if the file cannot be read, or is a pipe or a device.
  FileState of(const std::string& path);

 private:
  const File* table();

  const CacheFolder* folder_;
  bool writable_;
  std::optional<File> table_;
};

}  // namespace preheat::detail
