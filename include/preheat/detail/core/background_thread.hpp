#pragma once

#include <functional>
#include <memory>
#include <thread>

#include <preheat/core/api.hpp>

namespace preheat::detail {

/// Starts a thread that takes none of the program's signals, which its own threads may be holding
/// back or waiting for. A forked child must `abandon` it.
PREHEAT_API std::unique_ptr<std::jthread> start_background_thread(std::function<void()> work);

}  // namespace preheat::detail
