#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <preheat/bundle/options.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/core/staged_file.hpp>
#include <preheat/store/tiers.hpp>

namespace preheat::detail {

/// Sends a bundle's artifacts to their types' stores, the small ones in batches.
class Loader {
 public:
  Loader(Tiers& tiers, const Bundle& bundle) : tiers_(tiers), bundle_(bundle) {}

  /// Checks the whole bundle before it writes anything. `folder` may be null.
  CacheInfo load(const CacheFolder* folder, const LoadOptions& options) {
    bundle_.verify(step_of(options.progress, 0, 2));
    const auto take = [this](const BundledArtifact& artifact, const Entry& entry) {
      add(artifact.type, entry);
    };
    bundle_.for_each(bundle_.all(), take, step_of(options.progress, 1, 2), scratch_in(folder));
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

  /// The cache has room for very large content, where the temporary folder may be memory.
  static std::string scratch_in(const CacheFolder* folder) try {
    if (folder == nullptr) return {};
    folder->create();
    sweep_staged_files(folder->path);
    return folder->path;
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
  const Bundle& bundle_;
  std::mutex mutex_;
  std::map<ArtifactType, Batch> batches_;
  std::vector<Name> stored_;
};

}  // namespace preheat::detail
