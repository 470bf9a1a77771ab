#pragma once

#include <string>
#include <vector>

#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/item.hpp>
#include <preheat/bundle/options.hpp>

namespace preheat::detail {

/// What a cache holds, to be saved.
struct Snapshot {
  std::vector<BundleItem> items{};
  /// False if something that belongs in it is already known to be lost.
  bool is_whole = true;
};

/// As `save_bundle`. But if the result is empty or incomplete, and a bundle at `path` holds an
/// artifact that it lacks, this throws an `Error` and leaves that bundle, unless `options.force`.
CacheInfo save_snapshot(const std::string& path, const Snapshot& snapshot,
                        const SaveOptions& options);

}  // namespace preheat::detail
