#pragma once

#include <functional>

#include <preheat/detail/core/progress.hpp>

// For work that must clean up when Ctrl-C, SIGTERM or SIGHUP stops it.

namespace preheat::cli {

/// Calls `work`. If one of those signals comes, the next call of a `stoppable` progress ends the
/// work, and then the program dies of the signal. A second signal kills it at once.
void stop_cleanly(const std::function<void()>& work);

/// Calls `work`, during which one of those signals ends the program, in a container too.
void stop_at_once(const std::function<void()>& work);

/// Adds the check for a stop to `progress`, which may be empty.
Progress stoppable(Progress progress);

}  // namespace preheat::cli
