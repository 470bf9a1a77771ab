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
#include <preheat/detail/core/append_only_list.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/store/cache_folder.hpp>
#include <preheat/detail/store/entry_format.hpp>
#include <preheat/detail/store/full_volume.hpp>
#include <preheat/detail/store/ledger.hpp>
#include <preheat/store/disk_cache.hpp>
#include <preheat/store/stats.hpp>
#include <preheat/store/store.hpp>

namespace preheat {

DiskCache::DiskCache(DiskCacheOptions options)
    : folder_{options.dir, options.is_private},
      max_size_(std::move(options.max_size)),
      clock_(std::move(options.clock)),
      on_eviction_(std::move(options.on_eviction)) {}

std::optional<Entry> DiskCache::get(ArtifactType type, const Key& key) {
  const auto file = open(type, detail::id_of(key));
  if (!file) return std::nullopt;
  const bool is_on_overlay = vet(type, *file).is_on_overlay;
  try {
    auto entry = read(*file, type, key);
    is_on_overlay ? detail::touch_or_create(folder_.of(type).use_mark(detail::id_of(key)), clock_())
                  : file->touch(clock_());
    return entry;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) discard(*file);
    throw;
  }
}

std::optional<Entry> DiskCache::peek(ArtifactType type, const Key& key) {
  const auto file = open(type, detail::id_of(key));
  if (!file) return std::nullopt;
  vet(type, *file);
  return read(*file, type, key);
}

bool DiskCache::contains(ArtifactType type, const Key& key) {
  return folder_.of(type).find(detail::id_of(key)).has_value();
}

bool DiskCache::put(ArtifactType type, const Entry& entry) { return put_batch(type, {&entry, 1}); }

bool DiskCache::put_many(ArtifactType type, std::span<const Entry> entries) {
  // Each entry of a batch keeps a file open, and every core may have a batch.
  const std::size_t most = std::clamp<std::size_t>(128 / detail::core_count(), 1, 32);
  for (std::size_t at = 0; at < entries.size(); at += most) {
    if (!put_batch(type, entries.subspan(at, std::min(most, entries.size() - at)))) return false;
  }
  return true;
}

bool DiskCache::put_in_place(ArtifactType type, const Entry& entry, std::uint64_t size,
                             const std::function<void(const detail::File&, std::uint64_t)>& write) {
  const std::size_t head_size = detail::encode_entry_head(type, entry).size();
  return put_encoded(type, entry.key, head_size + size, [&](const detail::File& file) {
    write(file, head_size);
    Entry whole = entry;
    whole.content = file.contents().slice(head_size);
    file.write_at(0, detail::encode_entry_head(type, whole));
  });
}

bool DiskCache::put_encoded(ArtifactType type, const Key& key, std::uint64_t file_size,
                            const std::function<void(const detail::File&)>& write) {
  const std::uint64_t charge = detail::charge_for(file_size);
  if (charge > limit(type)) return false;

  with_space(file_size, [&](StagedFiles& staged) {
    const detail::TypeFolder folder = prepare(type);
    write(stage(staged, folder));
    with_ledger(folder,
                [&](detail::Ledger& ledger) { commit(ledger, staged[0], type, key, charge); });
  });
  return true;
}

bool DiskCache::remove(ArtifactType type, const Key& key) {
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

std::vector<EntryInfo> DiskCache::list(ArtifactType type) {
  return detail::parallel_filter_map(folder_.of(type).ids(),
                                     [&](const detail::EntryId& id) { return describe(type, id); });
}

std::vector<EntryInfo> DiskCache::list_subject(ArtifactType type, std::string_view subject) {
  const auto ids = detail::SubjectIndex(folder_.of(type)).find(subject, key_reader(type));
  return detail::parallel_filter_map(ids, [&](const detail::EntryId& id) {
    auto info = describe(type, id);
    if (info && info->key.subject() != subject) info.reset();
    return info;
  });
}

void DiskCache::index_subjects(ArtifactType type) {
  const detail::TypeFolder folder = folder_.of(type);
  const detail::SubjectIndex index(folder);
  if (index.is_current() || !detail::exists(folder.entries())) return;
  // Most of the reading comes before the lock, which puts wait for.
  const auto rows = index.complete(index.stored_rows(), key_reader(type));
  with_ledger(folder, [&](detail::Ledger& ledger) {
    if (!index.is_current())
      index.replace(index.complete(rows, key_reader(type)), ledger.folder_changed());
  });
}

bool DiskCache::has_room(ArtifactType type, std::uint64_t size) {
  const auto budget = budget_beside(type, size);
  if (!budget) return false;
  bool fits = false;
  with_ledger(prepare(type), [&](detail::Ledger& ledger) { fits = ledger.total() <= *budget; });
  return fits;
}

bool DiskCache::make_room(ArtifactType type, std::uint64_t size) {
  const auto budget = budget_beside(type, size);
  if (!budget) return false;
  with_ledger(prepare(type), [&](detail::Ledger& ledger) { ledger.evict_to(*budget); });
  return true;
}

Usage DiskCache::usage(ArtifactType type) const {
  Usage usage{.limit = limit(type)};
  for (const detail::EntryFile& file : folder_.of(type).scan(clock_())) {
    ++usage.entries;
    usage.size += file.charge;
  }
  return usage;
}

std::vector<ArtifactType> DiskCache::types() const { return folder_.types(); }

const DiskCache::Vetted& DiskCache::vet(ArtifactType type, const detail::File& entry) {
  if (const auto* found = vetted_.find([&](const Vetted& each) { return each.type == type; })) {
    return *found;
  }
  folder_.check_access(type);
  return vetted_.add(type, entry.is_on_overlay());
}

bool DiskCache::put_batch(ArtifactType type, std::span<const Entry> entries) {
  std::vector<std::string> heads;
  const auto size = [&](std::size_t i) { return heads[i].size() + entries[i].content.size(); };
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    heads.push_back(detail::encode_entry_head(type, entries[i]));
    if (detail::charge_for(size(i)) > limit(type)) return false;
    total += size(i);
  }

  with_space(total, [&](StagedFiles& staged) {
    const detail::TypeFolder folder = prepare(type);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const detail::File& file = stage(staged, folder);
      const std::string_view content = entries[i].content.view();
      // Up to this size, a copy costs less than a second write.
      constexpr std::size_t most_copied = 64 << 10;
      if (content.size() <= most_copied) {
        std::string whole;
        whole.reserve(size(i));
        file.write(whole.append(heads[i]).append(content));
      } else {
        file.write(heads[i]);
        file.write(content);
      }
    }
    with_ledger(folder, [&](detail::Ledger& ledger) {
      for (std::size_t i = 0; i < entries.size(); ++i) {
        commit(ledger, staged[i], type, entries[i].key, detail::charge_for(size(i)));
      }
    });
  });
  return true;
}

template <class Attempt>
void DiskCache::with_space(std::uint64_t size, Attempt attempt) {
  // Other writers may take what was freed.
  constexpr int most_evictions = 2;
  for (int evictions = 0;; ++evictions) {
    StagedFiles staged;
    try {
      return attempt(staged);
    } catch (const detail::NoSpace&) {
      // What was written tells how much room there is, where `statvfs` would miss a quota.
      std::uint64_t written = 0;
      for (const detail::StagedFile& each : staged) written += each.file().status().size;
      staged.clear();
      const std::uint64_t lacking = size - std::min(written, size);
      if (evictions == most_evictions ||
          !detail::free_volume(folder_, lacking, clock_(), on_eviction_))
        throw;
    }
  }
}

const detail::File& DiskCache::stage(StagedFiles& staged, const detail::TypeFolder& folder) {
  const auto& added = staged.emplace_back(folder.path(), detail::own_file_permissions);
  // Where staged files have names, killed writers leave them, and no ledger counts them.
  if (staged.size() == 1 && added.has_name()) detail::sweep_staged_files(folder.path());
  return added.file();
}

void DiskCache::commit(detail::Ledger& ledger, detail::StagedFile& staged, ArtifactType type,
                       const Key& key, std::uint64_t charge) const {
  staged.file().touch(clock_());
  ledger.commit(staged, key, charge, limit(type));
}

std::optional<detail::File> DiskCache::open(ArtifactType type, const detail::EntryId& id) const {
  return detail::File::open_if_present(folder_.of(type).entry(id),
                                       detail::File::Access::read_quietly);
}

std::optional<EntryInfo> DiskCache::describe(ArtifactType type, const detail::EntryId& id) const {
  try {
    const auto file = open(type, id);
    if (!file) return std::nullopt;
    Bytes start = file->read_at(0, usual_head_size);
    if (const std::uint64_t size = detail::EntryHead::size_in(start.view()); size > start.size()) {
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

detail::SubjectIndex::ReadKey DiskCache::key_reader(ArtifactType type) const {
  return [this, type](const detail::EntryId& id) {
    const auto info = describe(type, id);
    return info ? std::optional(info->key) : std::nullopt;
  };
}

std::optional<Entry> DiskCache::read(const detail::File& file, ArtifactType type, const Key& key) {
  const Bytes bytes = file.contents();
  try {
    return detail::decode_entry(bytes, type, key);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unsupported_version) return std::nullopt;
    throw Error(ErrorCode::damaged, "{} is damaged: {}", file.path(), error.what());
  }
}

void DiskCache::discard(const detail::File& file) noexcept try {
  const auto there = detail::status_of(file.path(), detail::Links::refuse);
  if (there && there->inode == file.status().inode) detail::remove_file(file.path());
} catch (const std::exception& error) {
  detail::log(detail::LogLevel::debug, "{}", error.what());
}

template <class Use>
void DiskCache::with_ledger(const detail::TypeFolder& folder, Use use) {
  using std::chrono::milliseconds;
  std::vector<std::uint64_t> evicted;
  try {
    detail::Ledger ledger(folder, clock_(),
                          ledger_failed_ ? milliseconds(100) : milliseconds(15'000));
    ledger_failed_ = false;
    use(ledger);
    ledger.settle();
    evicted = ledger.evicted();
  } catch (const detail::NoSpace&) {
    throw;
  } catch (const Error&) {
    ledger_failed_ = true;
    throw;
  }
  for (const std::uint64_t charge : evicted) on_eviction_(folder.type(), charge);
}

detail::TypeFolder DiskCache::prepare(ArtifactType type) const {
  const detail::TypeFolder folder = folder_.of(type);
  if (!detail::exists(folder.entries())) {
    folder_.create();
    detail::make_folders(folder.entries(), detail::own_folder_permissions);
  }
  return folder;
}

std::optional<std::uint64_t> DiskCache::budget_beside(ArtifactType type, std::uint64_t size) const {
  if (size > limits::artifact_size) return std::nullopt;
  const std::uint64_t charge = detail::charge_for(usual_head_size + size);
  return charge <= limit(type) ? std::optional(limit(type) - charge) : std::nullopt;
}

}  // namespace preheat
