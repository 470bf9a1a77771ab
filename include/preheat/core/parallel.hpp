#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

namespace preheat::detail {

/// The number of cores that this process may run on.
std::size_t core_count();

/// Calls `work(i)` for each `i` below `count`, on all cores. The first exception stops the calls
/// not yet begun, and is rethrown. A call from within `work` stays on its thread.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

/// Calls `done()` until it returns true, with pauses that grow to a few milliseconds. Returns
/// false if `patience` ran out first.
bool wait_until(std::chrono::milliseconds patience, const std::function<bool()>& done);

}  // namespace preheat::detail
