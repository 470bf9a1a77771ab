#pragma once

#include <filesystem>

#include <preheat/core/progress.hpp>

namespace preheat {

class PrivateKey;

/// For a bundle that is at a URL. docs/bundles.md describes those.
struct UrlOptions {
  /// The cache folder that keeps this machine's copy. By default, that of the environment.
  std::filesystem::path cache_dir{};
  /// Told how far a download or an upload has come.
  Progress progress{};
};

struct SaveOptions {
  /// zstd's level, up to 19. With 0, nothing is compressed.
  int level = 3;
  /// Signs the bundle, if given.
  const PrivateKey* signer = nullptr;
  Progress progress{};
  /// Lets a save replace a bundle with an empty or incomplete one, and a merge drop signatures.
  bool force = false;
  UrlOptions url{};
};

struct LoadOptions {
  Progress progress{};
};

}  // namespace preheat
