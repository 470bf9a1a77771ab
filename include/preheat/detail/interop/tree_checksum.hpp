#pragma once

#include <string>
#include <vector>

#include <preheat/core/digest.hpp>

namespace preheat::detail {

/// One checksum of the names and contents of all files at or below the paths, read on all cores.
/// It is alike wherever they lie. Links are followed, and Python's `__pycache__` does not count.
Checksum checksum_of_trees(const std::vector<std::string>& paths);

}  // namespace preheat::detail
