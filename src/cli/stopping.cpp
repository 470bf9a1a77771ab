#include "stopping.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <map>
#include <utility>

namespace preheat::cli {
namespace {

std::atomic<int> stop_signal = 0;

/// Not a `std::exception`, so that nothing takes it for a failure to report.
struct Stopped {};

[[noreturn]] void die_of(int signal) {
  std::raise(signal);
  // The first process of a container does not die of its own signals.
  std::_Exit(128 + signal);
}

/// Handles the signals that would end the program, for as long as it lives.
class StopWatcher {
 public:
  explicit StopWatcher(void (*handler)(int)) {
    struct sigaction note{};
    note.sa_handler = handler;
    note.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART | SA_NODEFER);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      sigaction(signal, nullptr, &before_[signal]);
      if (before_[signal].sa_handler != SIG_IGN) sigaction(signal, &note, nullptr);
    }
  }
  StopWatcher(const StopWatcher&) = delete;
  StopWatcher& operator=(const StopWatcher&) = delete;
  ~StopWatcher() {
    for (const auto& [signal, action] : before_) sigaction(signal, &action, nullptr);
  }

 private:
  std::map<int, struct sigaction> before_;
};

}  // namespace

void stop_cleanly(const std::function<void()>& work) {
  try {
    const StopWatcher watcher([](int signal) { stop_signal = signal; });
    work();
  } catch (...) {
    if (stop_signal == 0) throw;
  }
  if (stop_signal != 0) die_of(stop_signal);
}

void stop_at_once(const std::function<void()>& work) {
  const StopWatcher watcher(die_of);
  work();
}

Progress stoppable(Progress progress) {
  return [progress = std::move(progress)](std::uint64_t done, std::uint64_t total) {
    if (stop_signal != 0) throw Stopped();
    if (progress) progress(done, total);
  };
}

}  // namespace preheat::cli
