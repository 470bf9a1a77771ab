#pragma once

#include <chrono>
#include <functional>

#include <preheat/core/api.hpp>

namespace preheat::detail {

/// Calls `done()` until it returns true, with pauses that grow to `longest_pause`. Returns
/// false if `patience` ran out first.
PREHEAT_API bool wait_until(std::chrono::milliseconds patience, const std::function<bool()>& done,
                            std::chrono::milliseconds longest_pause = std::chrono::milliseconds(5));

}  // namespace preheat::detail
