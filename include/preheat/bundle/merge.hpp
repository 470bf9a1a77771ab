#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>

namespace preheat {

/// An artifact that two bundles hold with different content. They are named by their positions.
struct Conflict {
  ArtifactType type;
  std::string key{};
  std::size_t loser = 0;
  std::size_t winner = 0;
};

struct Merged {
  CacheInfo info{};
  std::vector<Conflict> conflicts{};
};

namespace detail {

/// What the winning bundle's artifacts override in an earlier bundle.
inline std::vector<Conflict> conflicts_in(std::span<const Bundle> bundles, std::size_t loser) {
  std::vector<const BundledArtifact*> artifacts = bundles[loser].all();
  // In the order of the blocks, so that each is decoded about once.
  std::ranges::stable_sort(artifacts, {}, &BundledArtifact::offset);
  std::vector<Conflict> conflicts;
  for (const BundledArtifact* lost : artifacts) {
    for (std::size_t winner = bundles.size() - 1; winner > loser; --winner) {
      const BundledArtifact* won = bundles[winner].find(lost->type, lost->key_text());
      if (won == nullptr) continue;
      if (won->size != lost->size || won->metadata != lost->metadata ||
          bundles[winner].item(*won).read()->content !=
              bundles[loser].item(*lost).read()->content) {
        conflicts.push_back({lost->type, std::string(lost->key_text()), loser, winner});
      }
      break;
    }
  }
  return conflicts;
}

}  // namespace detail

/// Writes the artifacts of all bundles to `path`, which may be one of theirs. The last bundle wins
/// a conflict. The result is signed only if `options` has a signer.
inline Merged merge_bundles(std::span<const Bundle> bundles, const std::string& path,
                            const SaveOptions& options = {}) {
  Merged merged;
  std::vector<BundleItem> items;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    std::ranges::move(bundles[i].items(), std::back_inserter(items));
    std::ranges::move(detail::conflicts_in(bundles, i), std::back_inserter(merged.conflicts));
  }
  merged.info = save_bundle(path, items, options);
  return merged;
}

}  // namespace preheat
