#pragma once

#include <cstdint>
#include <functional>

namespace preheat {

/// Told how far long work has come. Calls may come from any thread, but one at a time.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

}  // namespace preheat
