#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/digest.hpp>

// Ninja goes by files' times. It takes a changed source with an older time for unchanged, and a
// fresh copy of the same source for changed. These functions go by content.

namespace preheat::detail {

/// The checksum of each file outside `folder` that the build there was made from, by its path.
std::map<std::string, Checksum> ninja_inputs(const std::string& folder);

/// The first of the files that now has other content or is gone; nothing if none is.
std::optional<std::string> first_changed(const std::map<std::string, Checksum>& inputs);

/// One of Ninja's build folders, with a record of what its outputs were built from.
struct NinjaBuild {
  std::string folder{};
  /// All that decides the outputs besides files, such as the compiler's version.
  std::string salt{};
  /// Folders that may lie elsewhere on another machine, such as those of the sources.
  std::vector<std::string> roots{};

  /// Records the build that Ninja has just finished.
  void seal() const;

  /// Whether the outputs are what a build would give now. If not, it removes those that Ninja could
  /// take for current.
  bool check() const;
};

}  // namespace preheat::detail
