#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

/// Tells a signal that was sent to this process's group from one sent to this process alone.
///
/// The kernel does not say which it was. So a child that does nothing else stays in the group, and
/// is asked whether it got the signal too. It inherits a mask that must block every signal.
class GroupWitness {
 public:
  GroupWitness();
  ~GroupWitness();
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;

  bool also_got(int signal) const;

 private:
  File socket_{-1, {}};
  pid_t child_ = -1;
};

/// Holds back all signals, to pass on those that the command would otherwise miss.
class SignalRelay {
 public:
  SignalRelay();

  /// Readable while a signal waits, SIGCHLD included.
  int descriptor() const noexcept { return waiting_.descriptor(); }

  /// Call it once the command has started: it cannot have got what the group got before that.
  void watch_group() { witness_.emplace(); }

  /// Takes the signals that wait. With a `command` of 0, they go nowhere.
  void pass_to(pid_t command);
  bool saw_request_to_stop() const noexcept { return saw_request_to_stop_; }

  /// Gives signals back their earlier handling. For the command, between fork and exec.
  void restore() const noexcept { blocked_.restore(); }

 private:
  class Blocked {
   public:
    Blocked();
    ~Blocked() { restore(); }
    Blocked(const Blocked&) = delete;
    Blocked& operator=(const Blocked&) = delete;
    void restore() const noexcept;

   private:
    sigset_t mask_{};
    struct sigaction on_child_{};
  };

  Blocked blocked_;
  std::optional<GroupWitness> witness_;
  File waiting_;
  bool saw_request_to_stop_ = false;
};

}  // namespace preheat::detail
