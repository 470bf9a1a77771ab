#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace preheat::testing {

/// Whether `check` returns true in a forked child.
inline bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace preheat::testing
