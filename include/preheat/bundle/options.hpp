#pragma once

#include <preheat/core/progress.hpp>

namespace preheat {

class PrivateKey;

struct SaveOptions {
  /// zstd's level, up to 19. With 0, nothing is compressed.
  int level = 3;
  /// Signs the bundle, if given.
  const PrivateKey* signer = nullptr;
  Progress progress{};
  /// Lets a save replace a bundle with an empty or incomplete one, and a merge drop signatures.
  bool force = false;
};

struct LoadOptions {
  Progress progress{};
};

}  // namespace preheat
