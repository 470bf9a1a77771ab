
#include <pthread.h>

#include <mutex>
#include <unordered_set>

#include <preheat/detail/core/lock_file.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/core/wait.hpp>

namespace preheat::detail {
namespace {

/// The descriptors that a forked child must close.
class OpenLockFiles {
 public:
  static OpenLockFiles& all() {
    static auto* const instance = new OpenLockFiles;
    return *instance;
  }

  /// Opens under the mutex, so that no fork can copy a descriptor that is not yet listed.
  void open(File& file, const std::string& path, File::Access access) {
    const std::scoped_lock lock(mutex_);
    file = File::open(path, access);
    files_.insert(&file);
  }

  void forget(File& file) {
    const std::scoped_lock lock(mutex_);
    files_.erase(&file);
  }

 private:
  OpenLockFiles() {
    pthread_atfork(nullptr, nullptr, [] {
      for (File* file : all().files_) file->close();
      all().files_.clear();
    });
  }

  Mutex mutex_;
  std::unordered_set<File*> files_;
};

// Before any thread can fork in the middle of its making.
[[maybe_unused]] const auto& open_lock_files = OpenLockFiles::all();

}  // namespace

LockFile::LockFile(const std::string& path, File::Access access) : file_(-1, {}) {
  OpenLockFiles::all().open(file_, path, access);
}

LockFile::~LockFile() {
  // A child that is between fork and exec would keep the lock alive past our close.
  unlock();
  OpenLockFiles::all().forget(file_);
}

File::Lock LockFile::lock(std::uint64_t offset, std::chrono::milliseconds patience) {
  File::Lock result = file_.try_lock(offset);
  if (result == File::Lock::busy && patience > std::chrono::milliseconds::zero()) {
    wait_until(patience, [&] { return (result = file_.try_lock(offset)) != File::Lock::busy; });
  }
  if (result == File::Lock::taken) held_ = offset;
  return result;
}

void LockFile::unlock() noexcept {
  if (held_) file_.unlock(*held_);
  held_.reset();
}

}  // namespace preheat::detail
