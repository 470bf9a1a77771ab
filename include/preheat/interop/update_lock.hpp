#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include <preheat/core/error.hpp>
#include <preheat/core/folder.hpp>
#include <preheat/core/lock_file.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/progress.hpp>
#include <preheat/core/staged_file.hpp>
#include <preheat/core/wait.hpp>

namespace preheat::detail {

/// The turn to read a file and replace it. The lock is a file beside it, gone when the turn ends.
class UpdateLock {
 public:
  /// `progress` is told of no progress during a wait, so that it can end the wait by throwing.
  UpdateLock(const std::filesystem::path& path, const Progress& progress)
      : target_(resolve_output(path)),
        path_(target_.parent_path() /
              fmt::format(".preheat-{}.lock", target_.filename().string())) {
    constexpr std::chrono::minutes patience{30};
    // The holder before us may have removed the file that we waited on.
    do {
      file_.emplace(path_);
      auto result = File::Lock::busy;
      wait_until(patience, [&] {
        result = file_->lock(0);
        if (result == File::Lock::busy && progress) progress(0, 1);
        return result != File::Lock::busy;
      });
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

  /// The file itself, which need not exist yet, and not a link to it.
  const std::filesystem::path& target() const noexcept { return target_; }

 private:
  bool holds_named_file() const {
    const auto named = status_of(path_, Links::refuse);
    return named && named->inode == file_->file().status().inode;
  }

  std::filesystem::path target_;
  std::string path_;
  std::optional<LockFile> file_;
};

}  // namespace preheat::detail
