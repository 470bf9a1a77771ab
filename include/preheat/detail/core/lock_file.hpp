#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

/// A file opened to lock one byte of it, against other threads and processes alike.
///
/// The lock ends with this object or with the process. A forked child closes its copy of the
/// descriptor, so that it can neither keep nor free its parent's lock.
class PREHEAT_API LockFile {
 public:
  explicit LockFile(const std::string& path, File::Access access = File::Access::update);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  /// Waits for the byte for up to `patience`. It holds one byte at a time.
  File::Lock lock(std::uint64_t offset, std::chrono::milliseconds patience = {});
  /// Frees the byte, if it holds one.
  void unlock() noexcept;

  const File& file() const noexcept { return file_; }

 private:
  File file_;
  std::optional<std::uint64_t> held_;
};

}  // namespace preheat::detail
