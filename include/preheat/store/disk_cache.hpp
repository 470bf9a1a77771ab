#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/core/folder.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/staged_file.hpp>
#include <preheat/store/cache_folder.hpp>
#include <preheat/store/entry_format.hpp>
#include <preheat/store/ledger.hpp>
#include <preheat/store/stats.hpp>
#include <preheat/store/store.hpp>

namespace preheat {

struct DiskCacheOptions {
  std::filesystem::path dir{};
  SizeLimits max_size{};
  /// Whether `dir` must belong to this user, and is created for nobody else.
  bool is_private = false;
  std::function<Time()> clock = [] { return std::chrono::system_clock::now(); };
};

/// A folder of entries, kept within a size limit for each artifact type.
///
/// Any number of threads and processes may share the folder, and any of them may be killed. Making
/// room removes the least recently used entries first. Files that are not preheat's are left alone.
class DiskCache final : public Store {
 public:
  /// Touches no file.
  explicit DiskCache(DiskCacheOptions options)
      : folder_{options.dir, options.is_private},
        max_size_(std::move(options.max_size)),
        clock_(std::move(options.clock)) {}

  /// The entry, verified; nothing if it is absent. Takes no lock. A damaged entry is removed, and
  /// throws `ErrorCode::damaged`.
  std::optional<Entry> get(ArtifactType type, const Key& key) override {
    const auto file = open(type, detail::id_of(key));
    if (!file) return std::nullopt;
    try {
      auto entry = read(*file, type, key);
      file->touch(clock_());
      return entry;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::damaged) discard(*file);
      throw;
    }
  }

  /// As `get`, but changes nothing.
  std::optional<Entry> peek(ArtifactType type, const Key& key) override {
    const auto file = open(type, detail::id_of(key));
    return file ? read(*file, type, key) : std::nullopt;
  }

  bool contains(ArtifactType type, const Key& key) override {
    return folder_.of(type).find(detail::id_of(key)).has_value();
  }

  /// Declines an entry that is larger than the type's whole limit, and then evicts nothing.
  bool put(ArtifactType type, const Entry& entry) override { return put_batch(type, {&entry, 1}); }

  /// Commits many under each hold of the ledger's lock.
  bool put_many(ArtifactType type, std::span<const Entry> entries) override {
    // Each entry of a batch keeps a file open, and every core may have a batch.
    const std::size_t most = std::clamp<std::size_t>(128 / detail::core_count(), 1, 32);
    for (std::size_t at = 0; at < entries.size(); at += most) {
      if (!put_batch(type, entries.subspan(at, std::min(most, entries.size() - at)))) return false;
    }
    return true;
  }

  /// As `put`, for content that comes in pieces. `write(file, offset)` must put its `size` bytes
  /// into the entry's file, from `offset` on.
  template <class Write>
  bool put_in_place(ArtifactType type, Entry entry, std::uint64_t size, Write write) {
    const std::size_t head_size = detail::encode_entry_head(type, entry).size();
    const std::uint64_t charge = detail::charge_for(head_size + size);
    if (charge > limit(type)) return false;

    const detail::TypeFolder folder = prepare(type);
    detail::StagedFile staged(folder.path());
    sweep_beside(staged, folder);
    write(staged.file(), head_size);
    entry.content = staged.file().contents().slice(head_size);
    staged.file().write_at(0, detail::encode_entry_head(type, entry));
    with_ledger(folder,
                [&](detail::Ledger& ledger) { commit(ledger, staged, type, entry.key, charge); });
    return true;
  }

  /// Works even if the ledger cannot be locked or written: that only costs a later recount.
  bool remove(ArtifactType type, const Key& key) override {
    const detail::TypeFolder folder = folder_.of(type);
    const detail::EntryId id = detail::id_of(key);
    if (!folder.find(id)) return false;
    try {
      with_ledger(folder, [&](detail::Ledger& ledger) {
        if (const auto file = folder.find(id)) ledger.remove(*file);
      });
    } catch (const Error&) {
      detail::remove_file(folder.entry(id));
    }
    return true;
  }

  /// Reads only the entries' heads, and leaves out with a warning those that it cannot.
  std::vector<EntryInfo> list(ArtifactType type) override {
    return detail::parallel_filter_map(
        folder_.of(type).ids(), [&](const detail::EntryId& id) { return describe(type, id); });
  }

  /// Whether `size` more bytes of content, under a key of usual length, fit with no eviction.
  bool has_room(ArtifactType type, std::uint64_t size) {
    const auto budget = budget_beside(type, size);
    if (!budget) return false;
    bool fits = false;
    with_ledger(prepare(type), [&](detail::Ledger& ledger) { fits = ledger.total() <= *budget; });
    return fits;
  }

  /// Evicts until `has_room`. Returns false, and evicts nothing, if `size` can never fit.
  bool make_room(ArtifactType type, std::uint64_t size) {
    const auto budget = budget_beside(type, size);
    if (!budget) return false;
    with_ledger(prepare(type), [&](detail::Ledger& ledger) { ledger.evict_to(*budget); });
    return true;
  }

  /// Counts the files themselves.
  Usage usage(ArtifactType type) const {
    Usage usage{.limit = limit(type)};
    for (const detail::EntryFile& file : folder_.of(type).scan()) {
      ++usage.entries;
      usage.size += file.charge;
    }
    return usage;
  }

  /// The types that have been used in the folder, sorted.
  std::vector<ArtifactType> types() const { return folder_.types(); }
  std::uint64_t limit(ArtifactType type) const { return max_size_.of(type); }
  Time now() const { return clock_(); }
  const detail::CacheFolder& folder() const noexcept { return folder_; }

 private:
  static constexpr std::size_t usual_head_size = 2048;

  bool put_batch(ArtifactType type, std::span<const Entry> entries) {
    std::vector<std::string> heads;
    const auto charge = [&](std::size_t i) {
      return detail::charge_for(heads[i].size() + entries[i].content.size());
    };
    for (const Entry& entry : entries) {
      heads.push_back(detail::encode_entry_head(type, entry));
      if (charge(heads.size() - 1) > limit(type)) return false;
    }

    const detail::TypeFolder folder = prepare(type);
    std::deque<detail::StagedFile> staged;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const detail::File& file = staged.emplace_back(folder.path()).file();
      if (i == 0) sweep_beside(staged[0], folder);
      file.write(heads[i]);
      file.write(entries[i].content.view());
    }

    with_ledger(folder, [&](detail::Ledger& ledger) {
      for (std::size_t i = 0; i < entries.size(); ++i) {
        commit(ledger, staged[i], type, entries[i].key, charge(i));
      }
    });
    return true;
  }

  /// Where staged files have names, killed writers leave them, and no ledger counts them.
  static void sweep_beside(const detail::StagedFile& staged, const detail::TypeFolder& folder) {
    if (staged.has_name()) detail::sweep_staged_files(folder.path());
  }

  /// Makes the staged file the key's entry, and the most recently used.
  void commit(detail::Ledger& ledger, detail::StagedFile& staged, ArtifactType type, const Key& key,
              std::uint64_t charge) const {
    staged.file().touch(clock_());
    ledger.commit(staged, detail::id_of(key), charge, limit(type));
  }

  std::optional<detail::File> open(ArtifactType type, const detail::EntryId& id) const {
    return detail::File::open_if_present(folder_.of(type).entry(id),
                                         detail::File::Access::read_quietly);
  }

  /// The key and size in the head of an entry's file; nothing if it is gone or not intact.
  std::optional<EntryInfo> describe(ArtifactType type, const detail::EntryId& id) const {
    try {
      const auto file = open(type, id);
      if (!file) return std::nullopt;
      Bytes start = file->read_at(0, usual_head_size);
      if (const std::uint64_t size = detail::EntryHead::size_in(start.view());
          size > start.size()) {
        start = file->read_at(0, std::min(size, file->status().size));
      }
      const auto head = detail::EntryHead::read(start.view());
      EntryInfo info{Key::from_record(head.key_record), head.content_size};
      if (detail::id_of(info.key) == id) return info;
    } catch (const Error& error) {
      detail::warn("{} is left out: {}", folder_.of(type).entry(id), error.what());
    }
    return std::nullopt;
  }

  /// A later release's entry is no fault, but a miss.
  static std::optional<Entry> read(const detail::File& file, ArtifactType type, const Key& key) {
    const Bytes bytes = file.contents();
    try {
      return detail::decode_entry(bytes, type, key);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::unsupported_version) return std::nullopt;
      throw Error(ErrorCode::damaged, "{} is damaged: {}", file.path(), error.what());
    }
  }

  /// Spares a fresh entry that has taken the file's place. The ledger finds out by itself.
  static void discard(const detail::File& file) noexcept try {
    const auto there = detail::status_of(file.path(), detail::Links::refuse);
    if (there && there->inode == file.status().inode) detail::remove_file(file.path());
  } catch (const std::exception& error) {
    detail::log(detail::LogLevel::debug, "{}", error.what());
  }

  /// After a failure the wait is short, or a stopped holder would cost every put the long one.
  template <class Use>
  void with_ledger(const detail::TypeFolder& folder, Use use) {
    using std::chrono::milliseconds;
    try {
      detail::Ledger ledger(folder, ledger_failed_ ? milliseconds(100) : milliseconds(15'000));
      ledger_failed_ = false;
      use(ledger);
      ledger.settle();
    } catch (const Error&) {
      ledger_failed_ = true;
      throw;
    }
  }

  detail::TypeFolder prepare(ArtifactType type) const {
    const detail::TypeFolder folder = folder_.of(type);
    if (!detail::exists(folder.entries())) {
      folder_.create();
      detail::make_folders(folder.entries());
    }
    return folder;
  }

  /// What the other entries may take beside one of this size; nothing if it cannot fit at all.
  std::optional<std::uint64_t> budget_beside(ArtifactType type, std::uint64_t size) const {
    if (size > limits::artifact_size) return std::nullopt;
    const std::uint64_t charge = detail::charge_for(usual_head_size + size);
    return charge <= limit(type) ? std::optional(limit(type) - charge) : std::nullopt;
  }

  detail::CacheFolder folder_;
  SizeLimits max_size_;
  std::function<Time()> clock_;
  std::atomic<bool> ledger_failed_ = false;
};

}  // namespace preheat
