#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <preheat/core/artifact.hpp>

namespace preheat {

/// An artifact to be put in a bundle, which is read only when its turn comes.
struct BundleItem {
  ArtifactType type;
  Key key;
  /// Decides only the item's place and the progress shown, so it may be out of date.
  std::uint64_t size = 0;
  /// Called once, from any thread. Gives nothing if the artifact is gone, which gets a warning.
  /// A throw ends the save.
  std::function<std::optional<Entry>()> read{};
};

}  // namespace preheat
