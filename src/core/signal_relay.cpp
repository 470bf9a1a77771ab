#include "signal_relay.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "system_call.hpp"

namespace preheat::detail {
namespace {

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

sigset_t every_signal() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

/// Blanks our own words in the command line, up to `--`. `pkill` then picks the witness only if it
/// picks the command too.
void take_name_of_command(std::size_t size_of_own_words) {
  prctl(PR_SET_NAME, "signal-witness");
  std::fill_n(program_invocation_name, size_of_own_words, ' ');
}

std::size_t size_of_words_before_command() try {
  const Bytes words = read_file("/proc/self/cmdline");
  const std::size_t dashes = words.view().find(std::string_view("\0--\0", 4));
  return dashes == std::string_view::npos ? 0 : dashes;
} catch (const Error&) {
  return 0;  // With no /proc, there is no pkill.
}

[[noreturn]] void answer_questions(int socket) {
  // A service manager signals the processes one after another.
  constexpr timespec grace{.tv_sec = 0, .tv_nsec = 20'000'000};
  for (int signal = 0; read(socket, &signal, sizeof signal) > 0;) {
    const sigset_t asked = only(signal);
    const bool got_it = sigtimedwait(&asked, nullptr, &grace) == signal;
    send(socket, &got_it, sizeof got_it, MSG_NOSIGNAL);
  }
  _exit(0);
}

/// Lets a signal of job control suspend this process too, so that the shell takes the terminal.
void suspend_for(int signal) {
  const sigset_t set = only(signal);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

File open_signal_queue() {
  const sigset_t all = every_signal();
  const int descriptor = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
  if (descriptor == -1) throw_errno("wait for", "signals");
  return {descriptor, "the signals"};
}

}  // namespace

GroupWitness::GroupWitness() {
  // Without a witness every signal is passed on, and some come twice.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = File(ends[0], "the witness");
  const File far_end(ends[1], "the witness");
  const std::size_t size_of_own_words = size_of_words_before_command();
  child_ = fork();
  if (child_ != 0) return;
  socket_.close();
  take_name_of_command(size_of_own_words);
  answer_questions(far_end.descriptor());
}

GroupWitness::~GroupWitness() {
  // One that was killed may have been reaped, and its number taken.
  if (child_ <= 0 || waitpid(child_, nullptr, WNOHANG) != 0) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

bool GroupWitness::also_got(int signal) const {
  // It does not answer if SIGSTOP reached the group, and SIGCONT only this process.
  constexpr int patience_ms = 2000;
  pollfd answer{.fd = socket_.descriptor(), .events = POLLIN, .revents = 0};
  bool got_it = false;
  while (recv(answer.fd, &got_it, sizeof got_it, MSG_DONTWAIT) > 0) continue;  // Came too late.
  return send(answer.fd, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         poll(&answer, 1, patience_ms) > 0 && read(answer.fd, &got_it, sizeof got_it) > 0 && got_it;
}

SignalRelay::Blocked::Blocked() {
  const sigset_t all = every_signal();
  pthread_sigmask(SIG_BLOCK, &all, &mask_);
  // While SIGCHLD is ignored, the kernel discards exit statuses.
  sigaction(SIGCHLD, nullptr, &on_child_);
  if (on_child_.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

void SignalRelay::Blocked::restore() const noexcept {
  sigaction(SIGCHLD, &on_child_, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

SignalRelay::SignalRelay() : waiting_(open_signal_queue()) {}

void SignalRelay::pass_to(pid_t command) {
  for (signalfd_siginfo next{}; read(descriptor(), &next, sizeof next) > 0;) {
    const auto signal = static_cast<int>(next.ssi_signo);
    const auto sender = static_cast<pid_t>(next.ssi_pid);
    saw_request_to_stop_ |= signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
    if (command == 0 || signal == SIGCHLD || sender == getpid()) continue;

    const bool command_has_it = witness_->also_got(signal) && getpgid(command) == getpgrp();
    if (!command_has_it && sender != command) kill(command, signal);
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) suspend_for(signal);
  }
}

}  // namespace preheat::detail
