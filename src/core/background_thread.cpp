#include <csignal>
#include <utility>

#include <preheat/detail/core/background_thread.hpp>

namespace preheat::detail {

std::unique_ptr<std::jthread> start_background_thread(std::function<void()> work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  // A thread inherits its starter's mask, and so is covered from its first instruction.
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before, restore);
  return std::make_unique<std::jthread>(std::move(work));
}

}  // namespace preheat::detail
