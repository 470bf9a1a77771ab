#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/lock_file.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/seal.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/store/cache_folder.hpp>
#include <preheat/detail/store/subject_index.hpp>

namespace preheat::detail {

/// One hold of the lock on a type's entries, with their total size and their order of eviction.
///
/// The ledger only saves scans: one that is lost, damaged, left open by a crash or contradicted by
/// the files is rebuilt from them. On a file system without locks, it works unlocked.
class Ledger {
 public:
  Ledger(const TypeFolder& folder, Time now, std::chrono::milliseconds patience)
      : folder_(folder), now_(now), lock_(folder.ledger()) {
    if (lock_.lock(0, patience) == File::Lock::busy) {
      throw Error(ErrorCode::io, "{} stays locked; is a process stopped?", folder.ledger());
    }
    // Opening the folder makes a network file system ask its server for the time.
    entries_ = File::open_if_present(folder.entries(), File::Access::read);
    found_at_ = folder_changed();
    if (!load() || state_.folder_changed != found_at_.time_since_epoch()) recount();
    was_empty_ = state_.total == 0;
  }

  std::uint64_t total() const { return state_.total; }

  /// The charges of the entries that this hold has evicted.
  const std::vector<std::uint64_t>& evicted() const { return evicted_; }

  /// Changes when entries come or go, also other than through the ledger.
  Time folder_changed() const { return entries_ ? entries_->status().modified : Time(); }

  /// Evicts the least recently used entries until they take at most `budget`. One that is `spared`
  /// stays, and is not counted.
  void evict_to(std::uint64_t budget, const std::optional<EntryFile>& spared = std::nullopt) {
    while (state_.total > budget + (spared ? spared->charge : 0)) {
      const auto oldest = pop_oldest();
      const auto file = oldest ? folder_.find(oldest->id) : std::nullopt;
      if (!file || file->charge > state_.total) {
        recount();
        continue;
      }
      // One that was used since the scan is younger than all that the queue still holds. Where
      // readers keep using every entry, the put must still end.
      const Time used = folder_.with_use_mark(*file, now_).used;
      const bool unused = file->inode == oldest->inode && used == oldest->used;
      if ((!spared || file->id != spared->id) && (unused || scans_ > 2)) {
        remove(*file);
        evicted_.push_back(file->charge);
      }
    }
  }

  /// Puts the staged file in the entry's place, after making room for it within `limit`.
  void commit(StagedFile& staged, const Key& key, std::uint64_t charge, std::uint64_t limit) {
    const EntryId id = id_of(key);
    const std::optional<EntryFile> replaced = folder_.find(id);
    evict_to(limit - charge, replaced);
    invalidate();
    staged.commit(folder_.entry(id));
    if (!replaced) added_.push_back(SubjectIndex::row_of(key));
    state_.total += charge - std::min(replaced ? replaced->charge : 0, state_.total);
  }

  void remove(const EntryFile& file) {
    invalidate();
    remove_file(folder_.entry(file.id));
    state_.total -= std::min(file.charge, state_.total);
  }

  /// Writes the changes, and marks the ledger valid. Without this call, the next holder counts
  /// again.
  void settle() {
    if (valid_) return;
    const Time changed = folder_changed();
    update_subjects(changed);
    state_.folder_changed = changed.time_since_epoch();
    lock_.file().write_at(0, seal(magic, encode(state_)));
    // If the ledger was deleted under us, its successor may have counted without our changes.
    if (lock_.file().status().links == 0) remove_file(folder_.ledger());
  }

 private:
  static constexpr std::string_view magic = "preheatL";

  struct State {
    std::uint64_t total = 0;
    std::uint64_t queue_front = 0;
    std::uint64_t queue_size = 0;
    std::chrono::nanoseconds folder_changed{};

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & total & queue_front & queue_size & folder_changed;
    }
  };
  static constexpr std::size_t header_size = seal_size + 4 + sizeof(State);
  static constexpr std::size_t row_size = sizeof(EntryId) + 16;

  bool load() {
    const Bytes header = lock_.file().read_at(0, header_size);
    const auto body = unseal(magic, header.view());
    // The first four bytes are the class version: a later release's ledger is counted afresh.
    if (!body || header.size() != header_size || !body->starts_with(encode(std::uint32_t{0}))) {
      return false;
    }
    state_ = decode<State>(Bytes(*body, nullptr));
    return true;
  }

  /// A crash from here on must force a recount.
  void invalidate() {
    if (std::exchange(valid_, false)) lock_.file().write_at(0, std::string(magic_size, '\0'));
  }

  void recount() {
    invalidate();
    ++scans_;
    folder_.sweep();
    state_ = {};
    OutArchive queue;
    for (const EntryFile& file : folder_.scan(now_)) {
      state_.total += file.charge;
      ++state_.queue_size;
      queue << file.id.bytes << file.inode << file.used.time_since_epoch();
    }
    lock_.file().truncate(header_size);
    lock_.file().write_at(header_size, std::move(queue).take());
  }

  std::optional<EntryFile> pop_oldest() {
    if (state_.queue_front >= state_.queue_size) return std::nullopt;
    InArchive row(lock_.file().read_at(header_size + state_.queue_front++ * row_size, row_size));
    if (row.remaining() != row_size) return std::nullopt;
    EntryFile file;
    row >> file.id.bytes >> file.inode;
    file.used = Time(row.read<std::chrono::nanoseconds>());
    return file;
  }

  /// A failure only leaves the index out of date, which its readers notice.
  void update_subjects(Time changed) const try {
    const SubjectIndex index(folder_);
    was_empty_ ? index.replace(added_, changed)
               : index.follow(found_at_, changed, added_, state_.total / charge_for(1));
  } catch (const Error& error) {
    log(LogLevel::debug, "{}", error.what());
  }

  TypeFolder folder_;
  Time now_;
  LockFile lock_;
  std::optional<File> entries_;
  State state_;
  Time found_at_;
  bool was_empty_ = false;
  std::vector<SubjectIndex::Row> added_;
  std::vector<std::uint64_t> evicted_;
  bool valid_ = true;
  int scans_ = 0;
};

}  // namespace preheat::detail
