#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <preheat/bundle/options.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/progress.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/store/tiers.hpp>
#include <preheat/store/disk_cache.hpp>

namespace preheat::detail {

/// Sends a bundle's artifacts to their types' stores, the small ones in batches.
class Loader {
 public:
  /// `disk` is null if there is none to write to.
  Loader(Tiers& tiers, DiskCache* disk, const Bundle& bundle)
      : tiers_(tiers), disk_(disk), bundle_(bundle) {}

  /// Checks the whole bundle before it writes anything.
  CacheInfo load(const LoadOptions& options) {
    bundle_.verify(step_of(options.progress, 0, 2));
    std::uint64_t total = 0;
    std::vector<const BundledArtifact*> usual;
    std::vector<const BundledArtifact*> huge;
    for (const BundledArtifact& artifact : bundle_.artifacts()) {
      total += artifact.size;
      (artifact.size > most_on_heap ? huge : usual).push_back(&artifact);
    }

    const Progress storing = step_of(options.progress, 1, 2);
    ProgressCounter progress(storing, total);
    const auto take = [&](const BundledArtifact& artifact, const Entry& entry) {
      add(artifact.type, entry);
      progress.add(artifact.size);
    };
    bundle_.for_each(std::move(usual), take);
    for (const BundledArtifact* artifact : huge) {
      if (!put_in_place(*artifact, progress)) bundle_.for_each({artifact}, take, {}, scratch());
    }
    for (const auto& [type, batch] : batches_) put(type, batch.entries);
    return outcome();
  }

 private:
  static constexpr std::size_t most_entries = 32;

  struct Batch {
    std::vector<Entry> entries;
    std::uint64_t size = 0;
  };
  using Name = std::pair<ArtifactType, Key>;

  /// Decodes straight into the disk cache, so that the content is written once. If the disk fails,
  /// the usual way tells why.
  bool put_in_place(const BundledArtifact& artifact, ProgressCounter& progress) try {
    if (disk_ == nullptr || tiers_.local(artifact.type) != disk_) return false;
    const auto write = [&](const File& file, std::uint64_t start) {
      bundle_.read_pieces(artifact, [&](std::uint64_t at, std::string_view piece) {
        file.write_at(start + at, piece);
        progress.add(piece.size());
      });
    };
    if (!disk_->put_in_place(artifact.type, artifact.entry({}), artifact.size, write)) return false;
    stored_.emplace_back(artifact.type, artifact.key());
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::io && error.code() != ErrorCode::not_found) throw;
    return false;
  }

  /// The cache has room for very large content, where the temporary folder may be memory.
  std::string scratch() const try {
    if (disk_ == nullptr) return {};
    disk_->folder().create();
    sweep_staged_files(disk_->folder().path);
    return disk_->folder().path;
  } catch (const Error&) {
    return {};
  }

  void add(ArtifactType type, const Entry& entry) {
    std::unique_lock lock(mutex_);
    Batch& batch = batches_[type];
    batch.entries.push_back(entry);
    batch.size += entry.content.size();
    if (batch.entries.size() < most_entries && batch.size < block_size / 4) return;
    const Batch full = std::exchange(batch, {});
    lock.unlock();
    put(type, full.entries);
  }

  void put(ArtifactType type, const std::vector<Entry>& entries) {
    if (entries.empty()) return;
    const std::vector<Key> keys = tiers_.put_many(type, entries);
    const std::scoped_lock lock(mutex_);
    for (const Key& key : keys) stored_.emplace_back(type, key);
  }

  /// Later artifacts may have evicted earlier ones.
  CacheInfo outcome() const {
    const auto staying = parallel_filter_map(stored_, [&](const Name& name) {
      const auto& [type, key] = name;
      return tiers_.stays(type, key) ? std::optional(bundle_.find(type, key.text())) : std::nullopt;
    });
    const std::vector<BundledArtifact>& artifacts = bundle_.artifacts();
    std::vector<bool> stays(artifacts.size());
    for (const BundledArtifact* artifact : staying) stays[artifact - artifacts.data()] = true;

    CacheInfo info;
    for (std::size_t i = 0; i < artifacts.size(); ++i) {
      list_in(stays[i] ? info.artifacts : info.missing, artifacts[i]);
    }
    return info;
  }

  Tiers& tiers_;
  DiskCache* disk_;
  const Bundle& bundle_;
  std::mutex mutex_;
  std::map<ArtifactType, Batch> batches_;
  std::vector<Name> stored_;
};

}  // namespace preheat::detail
