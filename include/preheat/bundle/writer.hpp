#pragma once

#include <functional>
#include <string>
#include <vector>

#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/item.hpp>
#include <preheat/bundle/options.hpp>
#include <preheat/core/api.hpp>

// Writing bundles. The same artifacts in any order give the same bytes, under one version of zstd.
// Of several items with one type and key, the last counts. Memory use does not grow with content.
// A path may be a URL, in a program that links `preheat::remote`.

namespace preheat {

/// Streams the items to a file that appears whole or not at all. `approve` sees the result before
/// the file appears, and stops that if it throws.
PREHEAT_API CacheInfo save_bundle(const std::string& path, const std::vector<BundleItem>& items,
                                  const SaveOptions& options = {},
                                  const std::function<void(const CacheInfo&)>& approve = {});

PREHEAT_API Serialized serialize_bundle(const std::vector<BundleItem>& items,
                                        const SaveOptions& options = {});

/// Checks a bundle whole, and signs it in place of any signature that it has.
PREHEAT_API void sign_bundle(const std::string& path, const PrivateKey& key,
                             const Progress& progress = {}, const UrlOptions& url = {});

}  // namespace preheat
