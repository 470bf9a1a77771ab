#pragma once

#include <functional>

#include <preheat/core/progress.hpp>

// For work that must clean up when Ctrl-C, SIGTERM or SIGHUP stops it.

namespace preheat::cli {

/// Calls `work`. If one of those signals comes, the next call of a `stoppable` progress ends the
/// work. Then `clean_up` is called, and the program dies of the signal. A repeat kills it at once.
void stop_cleanly(const std::function<void()>& work, const std::function<void()>& clean_up = {});

/// Calls `work`, during which one of those signals ends the program, in a container too.
void stop_at_once(const std::function<void()>& work);

/// Adds the check for a stop to `progress`, which may be empty.
Progress stoppable(Progress progress);

}  // namespace preheat::cli
