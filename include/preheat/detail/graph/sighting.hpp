#pragma once

#include <cstdint>
#include <string>

namespace preheat::detail {

/// What a tracker knows of a node.
struct Sighting {
  std::uint32_t source = 0;            ///< A hash of the position. It only breaks ties.
  const std::string* state = nullptr;  ///< Null if the node was not tracked.
};

}  // namespace preheat::detail
