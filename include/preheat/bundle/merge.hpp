#pragma once

#include <span>
#include <string>
#include <vector>

#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/core/api.hpp>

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

/// Writes the artifacts of all bundles to `path`, which may be one of theirs. The last bundle wins
/// a conflict. If any of them is signed, `options` needs a signer or `force`.
PREHEAT_API Merged merge_bundles(std::span<const Bundle> bundles, const std::string& path,
                                 const SaveOptions& options = {});

}  // namespace preheat
