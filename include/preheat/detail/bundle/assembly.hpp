#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/item.hpp>
#include <preheat/bundle/options.hpp>
#include <preheat/detail/bundle/block_packer.hpp>
#include <preheat/detail/core/log.hpp>

namespace preheat::detail {

/// The items that count, in the order that puts similar contents together, where they compress
/// against each other: by extension, name and size.
inline std::vector<const BundleItem*> packing_order(const std::vector<BundleItem>& items) {
  struct Place {
    std::string_view extension;
    std::string_view name;
    const BundleItem* item;
  };
  std::vector<Place> places;
  places.reserve(items.size());
  for (const BundleItem& item : items) {
    const std::string_view subject = item.key.subject();
    const std::string_view name = subject.substr(subject.rfind('/') + 1);
    places.push_back({name.substr(std::min(name.rfind('.'), name.size())), name, &item});
  }
  // Of equal places the first is kept, and the last item must count.
  std::ranges::reverse(places);

  const auto identity = [](const Place& p) { return std::tie(p.item->type, p.item->key.text()); };
  std::ranges::stable_sort(places, {}, identity);
  places.erase(std::ranges::unique(places, {}, identity).begin(), places.end());
  std::ranges::stable_sort(
      places, {}, [](const Place& p) { return std::tie(p.extension, p.name, p.item->size); });

  std::vector<const BundleItem*> order(places.size());
  std::ranges::transform(places, order.begin(), &Place::item);
  return order;
}

/// As many of the first items as keep all cores busy.
inline std::span<const BundleItem* const> next_batch(std::span<const BundleItem* const> items) {
  const std::uint64_t enough = 2 * block_size * std::max<std::size_t>(core_count(), 4);
  std::size_t count = 0;
  for (std::uint64_t size = 0; count < items.size() && size < enough;) size += items[count++]->size;
  return items.first(count);
}

/// Reads the items batch by batch, and finishes the bundle with them. `artifacts` are those in the
/// blocks that it has already, under other names than the items'.
inline CacheInfo assemble_bundle(const std::vector<BundleItem>& items, BundleOutput output,
                                 const SaveOptions& options,
                                 std::vector<BundledArtifact> artifacts = {}) {
  if (options.level < 0 || options.level > max_compression_level) {
    throw Error(ErrorCode::invalid_argument, "{} is not a compression level; use 0 to {}",
                options.level, max_compression_level);
  }
  const std::vector<const BundleItem*> order = packing_order(items);
  check_artifact_count(artifacts.size() + order.size(), "the bundle");
  std::uint64_t total = 0;
  for (const BundleItem* item : order) total += item->size;

  ProgressCounter progress(options.progress, total);
  BlockPacker packer(output, options.level, progress);
  CacheInfo info;

  for (std::span<const BundleItem* const> rest = order; !rest.empty();) {
    const auto batch = next_batch(rest);
    rest = rest.subspan(batch.size());
    std::vector<std::optional<Entry>> entries(batch.size());
    std::vector<Checksum> checksums(batch.size());
    parallel_for(batch.size(), [&](std::size_t i) {
      entries[i] = batch[i]->read();
      if (!entries[i]) return;
      check_limits(*entries[i]);
      checksums[i] = checksum_of(entries[i]->content.view());
    });

    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (const auto entry = std::exchange(entries[i], std::nullopt)) {
        // The metadata is copied, since it may share the content's memory.
        artifacts.push_back(
            {batch[i]->type, entry->key.record(),
             entry->metadata.empty() ? Bytes() : Bytes::copy_of(entry->metadata.view()),
             entry->compile_time, packer.add(entry->content, checksums[i]), entry->content.size()});
      } else {
        info.missing[batch[i]->type].push_back({batch[i]->key.text(), batch[i]->size});
      }
    }
    if (rest.empty()) packer.close_block();
    packer.flush();
  }

  std::ranges::sort(artifacts, {}, &BundledArtifact::name);
  output.finish(artifacts, options.level);
  for (const BundledArtifact& artifact : artifacts) list_in(info.artifacts, artifact);
  for (auto& [type, gone] : info.missing) std::ranges::sort(gone, {}, &CacheInfo::Item::key);
  if (!info.missing.empty()) {
    warn("gone from the cache, and so not saved: {}", info.missing_summary());
  }
  return info;
}

}  // namespace preheat::detail
