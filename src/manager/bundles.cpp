// The calls of ArtifactManager that write and read bundles.

#include <preheat/bundle/mounted.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/detail/bundle/loader.hpp>
#include <preheat/detail/bundle/signing_key.hpp>
#include <preheat/detail/bundle/snapshot.hpp>

#include "parts.hpp"

namespace preheat {
namespace {

std::vector<BundleItem> listed_items(detail::ArtifactList& list, detail::Tiers& tiers) {
  if (const std::uint64_t count = list.forgotten(); count > 0) {
    detail::warn("{} left the cache too long ago to be named, and cannot be saved",
                 detail::counted(count, "artifact", "artifacts"));
  }
  std::vector<BundleItem> items;
  for (const auto& listed : list.items()) {
    items.push_back(
        {listed.type, listed.key, listed.size, [&tiers, listed]() -> std::optional<Entry> {
           if (listed.content) return *listed.content;
           if (listed.store == nullptr) return std::nullopt;
           return tiers.peek(*listed.store, listed.type, listed.key);
         }});
  }
  return items;
}

CacheInfo load_into(detail::Tiers& tiers, std::optional<DiskCache>& disk, const Bundle& bundle,
                    const LoadOptions& options) {
  CacheInfo info =
      detail::Loader(tiers, disk && tiers.writes() ? &*disk : nullptr, bundle).load(options);
  if (!info.missing.empty()) {
    detail::warn("loaded, but not kept by the cache: {}", info.missing_summary());
  }
  return info;
}

UrlOptions url_options_of(const Settings& settings) {
  return {settings.dir, settings.download_progress};
}

}  // namespace

Serialized ArtifactManager::serialize(const SaveOptions& options) {
  return serialize_bundle(listed_items(parts_->list, parts_->tiers), options);
}

CacheInfo ArtifactManager::save(const std::filesystem::path& path, const SaveOptions& options) {
  SaveOptions completed = options;
  const auto own_key = options.signer ? std::nullopt : detail::signing_key_of(settings());
  if (own_key) completed.signer = &*own_key;
  if (completed.url.cache_dir.empty()) completed.url.cache_dir = settings().dir;
  return detail::save_snapshot(
      path, {listed_items(parts_->list, parts_->tiers), parts_->list.forgotten() == 0}, completed);
}

CacheInfo ArtifactManager::deserialize(const Bytes& blob, const LoadOptions& options) {
  return load_into(parts_->tiers, parts_->disk, Bundle::in_memory(blob, parts_->trust()), options);
}

CacheInfo ArtifactManager::load(const std::filesystem::path& path, const LoadOptions& options) {
  const Bundle bundle(path, parts_->trust(), url_options_of(settings()));
  return load_into(parts_->tiers, parts_->disk, bundle, options);
}

CacheInfo ArtifactManager::mount(const std::filesystem::path& path) {
  const Bundle bundle(path, parts_->trust(), url_options_of(settings()));
  parts_->tiers.mount(std::make_shared<MountedBundle>(bundle));
  return bundle.info();
}

}  // namespace preheat
