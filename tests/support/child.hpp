#pragma once

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <memory>
#include <utility>

#include <preheat/detail/core/wait.hpp>

namespace preheat::testing {

/// A forked process that runs a check. It is killed with this object, if it still runs.
class Child {
 public:
  explicit Child(const std::function<bool()>& check) : id_(fork()) {
    if (id_ != 0) return;
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  /// Waits for the end, and says whether the check held.
  bool passed() { return wait() == 0; }

  /// Returns whether it was still running.
  bool kill() {
    if (id_ <= 0) return false;
    ::kill(id_, SIGKILL);
    const int status = wait();
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  }

 private:
  int wait() {
    int status = -1;
    waitpid(std::exchange(id_, -1), &status, 0);
    return status;
  }

  pid_t id_;
};

/// A number that threads and forked children share.
class SharedCount {
 public:
  int add() const { return ++*count_; }
  int value() const { return *count_; }
  /// Returns false if the count has not got there after a long time.
  bool reaches(int count) const {
    return detail::wait_until(std::chrono::seconds(60), [&] { return value() >= count; });
  }

 private:
  std::shared_ptr<std::atomic<int>> count_{
      new (mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          std::atomic<int>(0),
      [](void* mapped) { munmap(mapped, sizeof(int)); }};
};

}  // namespace preheat::testing
