#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <preheat/core/lock_file.hpp>

namespace preheat::detail {

/// A folder under `TMPDIR` that only this user can enter, and that is removed with this object.
///
/// A killed process cannot remove its folder, so making one also removes those whose owners are
/// dead. Throws an `Error` if the folder cannot be made, or could not hold code that runs.
class PrivateFolder {
 public:
  PrivateFolder();
  ~PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;

  /// Absolute.
  const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
  std::optional<LockFile> alive_;
  std::uint64_t generation_;
};

}  // namespace preheat::detail
