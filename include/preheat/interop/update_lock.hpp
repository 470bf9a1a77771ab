#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include <preheat/core/error.hpp>
#include <preheat/core/lock_file.hpp>
#include <preheat/core/log.hpp>

namespace preheat::detail {

/// The turn to read a file and replace it. The lock is a file beside it, gone when the turn ends.
class UpdateLock {
 public:
  explicit UpdateLock(const std::filesystem::path& target) {
    constexpr std::chrono::minutes patience{30};
    const auto resolved = weakly_canonical(absolute(target));
    path_ = resolved.parent_path() / fmt::format(".preheat-{}.lock", resolved.filename().string());
    // The holder before us may have removed the file that we waited on.
    do {
      const File::Lock result = file_.emplace(path_).lock(0, patience);
      if (result == File::Lock::busy) {
        throw Error(ErrorCode::io, "another update has held {} for {} minutes", path_,
                    patience.count());
      }
      if (result == File::Lock::unsupported) {
        warn("{} cannot be locked, so of two updates at once, one may be lost", path_);
      }
    } while (!holds_named_file());
  }
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;

  ~UpdateLock() {
    std::error_code harmless;
    std::filesystem::remove(path_, harmless);
  }

 private:
  bool holds_named_file() const {
    const auto named = status_of(path_, Links::refuse);
    return named && named->inode == file_->file().status().inode;
  }

  std::string path_;
  std::optional<LockFile> file_;
};

}  // namespace preheat::detail
