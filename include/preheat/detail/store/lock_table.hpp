#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>

#include <preheat/detail/core/lock_file.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {

/// Locks named by numbers, shared by all users of a cache folder. Where the folder is missing,
/// read-only or without locks, they still hold among this process's threads.
class LockTable {
 public:
  class Hold {
   public:
    Hold(LockTable& table, std::uint64_t number) : table_(table), number_(number) {}
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      file_.reset();
      table_.with_held([&](auto& held) { return held.erase(number_); });
    }

   private:
    friend LockTable;
    LockTable& table_;
    std::uint64_t number_;
    std::unique_ptr<LockFile> file_;
  };

  explicit LockTable(std::optional<CacheFolder> folder) : folder_(std::move(folder)) {}

  /// Null if the lock is held.
  std::unique_ptr<Hold> try_lock(std::uint64_t number) {
    if (!with_held([&](auto& held) { return held.insert(number).second; })) return nullptr;
    auto hold = std::make_unique<Hold>(*this, number);
    hold->file_ = open();
    if (hold->file_ && hold->file_->lock(number) == File::Lock::busy) return nullptr;
    return hold;
  }

  bool is_locked(std::uint64_t number) {
    if (with_held([&](auto& held) { return held.contains(number); })) return true;
    const auto file = open();
    return file && file->file().is_locked(number).value_or(false);
  }

 private:
  /// Each hold opens the file anew, so that a folder that was deleted does no lasting harm.
  std::unique_ptr<LockFile> open() const try {
    if (!folder_) return nullptr;
    folder_->create();
    return std::make_unique<LockFile>(folder_->lock_file());
  } catch (const Error& error) {
    log(LogLevel::debug, "cannot lock against other processes: {}", error.what());
    return nullptr;
  }

  template <class Use>
  bool with_held(Use use) {
    const std::scoped_lock lock(mutex_);
    // The threads that held these are not in a forked child.
    if (std::exchange(generation_, fork_generation()) != fork_generation()) held_.clear();
    return static_cast<bool>(use(held_));
  }

  std::optional<CacheFolder> folder_;
  Mutex mutex_;
  std::unordered_set<std::uint64_t> held_;
  std::uint64_t generation_ = fork_generation();
};

}  // namespace preheat::detail
