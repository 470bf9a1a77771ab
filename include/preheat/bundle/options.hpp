#pragma once

#include <preheat/core/progress.hpp>

namespace preheat {

struct SaveOptions {
  /// zstd's level, up to 19. With 0, nothing is compressed.
  int level = 3;
  Progress progress{};
};

struct LoadOptions {
  Progress progress{};
};

}  // namespace preheat
