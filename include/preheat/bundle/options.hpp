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
};

struct LoadOptions {
  Progress progress{};
};

}  // namespace preheat
