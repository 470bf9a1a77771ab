#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace preheat::detail {

/// The tightest limits of this process's control groups and their ancestors, of version 1 or 2.
struct ContainerLimits {
  double cores = std::numeric_limits<double>::infinity();
  double memory = std::numeric_limits<double>::infinity();  ///< In bytes.

  /// What cannot be read is no limit. `root` goes before every path.
  static ContainerLimits read(const std::string& root = "");

  /// How many threads, with their buffers, the limits have room for. At least one.
  std::size_t threads() const;
};

}  // namespace preheat::detail
