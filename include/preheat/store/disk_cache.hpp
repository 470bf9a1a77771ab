#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/config.hpp>
#include <preheat/detail/core/append_only_list.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/store/cache_folder.hpp>
#include <preheat/detail/store/subject_index.hpp>
#include <preheat/store/stats.hpp>
#include <preheat/store/store.hpp>

namespace preheat {

namespace detail {
class Ledger;
}

struct DiskCacheOptions {
  std::filesystem::path dir{};
  SizeLimits max_size{};
  /// Whether `dir` must belong to this user, and is never shared with a group.
  bool is_private = false;
  std::function<Time()> clock = [] { return std::chrono::system_clock::now(); };
  /// Told the type and the size on disk of each entry that is evicted, with no lock held.
  std::function<void(ArtifactType, std::uint64_t)> on_eviction = [](ArtifactType, std::uint64_t) {};
};

/// A folder of entries, kept within a size limit for each artifact type.
///
/// Any number of threads and processes may share the folder, and any of them may be killed. Making
/// room, within a limit or on a full volume, removes the least recently used entries first. Files
/// that are not preheat's are left alone. A folder that anyone can write to makes each hit
/// throw.
class PREHEAT_API DiskCache final : public Store {
 public:
  /// Touches no file.
  explicit DiskCache(DiskCacheOptions options);

  /// The entry, verified; nothing if it is absent. Takes no lock. A damaged entry is removed, and
  /// throws `ErrorCode::damaged`.
  std::optional<Entry> get(ArtifactType type, const Key& key) override;

  /// As `get`, but changes nothing.
  std::optional<Entry> peek(ArtifactType type, const Key& key) override;

  bool contains(ArtifactType type, const Key& key) override;

  /// Declines an entry that is larger than the type's whole limit, and then evicts nothing.
  bool put(ArtifactType type, const Entry& entry) override;

  /// Commits many under each hold of the ledger's lock.
  bool put_many(ArtifactType type, std::span<const Entry> entries) override;

  /// As `put`, for content that comes in pieces. `write(file, offset)` must put its `size` bytes
  /// into the entry's file, from `offset` on. It is called again if the volume was full.
  bool put_in_place(ArtifactType type, const Entry& entry, std::uint64_t size,
                    const std::function<void(const detail::File&, std::uint64_t)>& write);

  /// The same where `write(file)` writes the whole entry's file, of `file_size` bytes, head first.
  bool put_encoded(ArtifactType type, const Key& key, std::uint64_t file_size,
                   const std::function<void(const detail::File&)>& write);

  /// Works even if the ledger cannot be locked or written: that only costs a later recount.
  bool remove(ArtifactType type, const Key& key) override;

  /// Reads only the entries' heads, and leaves out with a warning those that it cannot.
  std::vector<EntryInfo> list(ArtifactType type) override;

  /// Reads only the heads of the subject's entries, and of those that the index has not seen.
  std::vector<EntryInfo> list_subject(ArtifactType type, std::string_view subject) override;

  /// Brings the index of subjects up to date, if entries came or went other than through this
  /// class.
  void index_subjects(ArtifactType type);

  /// Whether `size` more bytes of content, under a key of usual length, fit with no eviction.
  bool has_room(ArtifactType type, std::uint64_t size);

  /// Evicts until `has_room`. Returns false, and evicts nothing, if `size` can never fit.
  bool make_room(ArtifactType type, std::uint64_t size);

  /// Counts the files themselves.
  Usage usage(ArtifactType type) const;

  /// The types that have been used in the folder, sorted.
  std::vector<ArtifactType> types() const;
  std::uint64_t limit(ArtifactType type) const { return max_size_.of(type); }
  Time now() const { return clock_(); }
  const detail::CacheFolder& folder() const noexcept { return folder_; }

 private:
  static constexpr std::size_t usual_head_size = 2048;

  using StagedFiles = std::deque<detail::StagedFile>;

  /// A type whose folders have been found safe to read.
  struct Vetted {
    ArtifactType type;
    bool is_on_overlay;
  };

  /// The check comes with the first entry that is found, since the folder may appear at any time.
  const Vetted& vet(ArtifactType type, const detail::File& entry);

  bool put_batch(ArtifactType type, std::span<const Entry> entries);

  /// Calls `attempt(staged)`, which stores `size` bytes. If the volume or the quota is full, it
  /// evicts and calls again.
  template <class Attempt>
  void with_space(std::uint64_t size, Attempt attempt);

  static const detail::File& stage(StagedFiles& staged, const detail::TypeFolder& folder);

  /// Makes the staged file the key's entry, and the most recently used.
  void commit(detail::Ledger& ledger, detail::StagedFile& staged, ArtifactType type, const Key& key,
              std::uint64_t charge) const;

  std::optional<detail::File> open(ArtifactType type, const detail::EntryId& id) const;

  /// The key and size in the head of an entry's file; nothing if it is gone or not intact.
  std::optional<EntryInfo> describe(ArtifactType type, const detail::EntryId& id) const;

  detail::SubjectIndex::ReadKey key_reader(ArtifactType type) const;

  /// A later release's entry is no fault, but a miss.
  static std::optional<Entry> read(const detail::File& file, ArtifactType type, const Key& key);

  /// Unlinks the damaged file, unless another process has replaced it.
  static void discard(const detail::File& file) noexcept;

  /// After a failure the wait is short, or a stopped holder would cost every put the long one.
  template <class Use>
  void with_ledger(const detail::TypeFolder& folder, Use use);

  detail::TypeFolder prepare(ArtifactType type) const;

  /// What the other entries may take beside one of this size; nothing if it cannot fit at all.
  std::optional<std::uint64_t> budget_beside(ArtifactType type, std::uint64_t size) const;

  detail::CacheFolder folder_;
  SizeLimits max_size_;
  std::function<Time()> clock_;
  std::function<void(ArtifactType, std::uint64_t)> on_eviction_;
  detail::AppendOnlyList<Vetted> vetted_;
  std::atomic<bool> ledger_failed_ = false;
};

}  // namespace preheat
