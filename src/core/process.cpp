#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <optional>

#include <preheat/core/config.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/process.hpp>

#include "system_call.hpp"

namespace preheat::detail {
namespace {

constexpr std::array relayed_signals = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                        SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
std::atomic<pid_t> relay_target = 0;

void relay_signal(int signal, siginfo_t* origin, void* /*context*/) {
  const int saved_errno = errno;
  // The terminal signals the whole group, but tells only a session's leader of a hang-up.
  const bool only_for_us = signal == SIGALRM || (signal == SIGHUP && getsid(0) == getpid());
  const bool command_has_it = origin->si_code == SI_KERNEL && !only_for_us;
  const pid_t target = relay_target;
  if (target > 0 && !command_has_it && origin->si_pid != target) kill(target, signal);
  errno = saved_errno;
}

/// While SIGCHLD is ignored, the kernel discards exit statuses. This stops ignoring it for a time.
class StatusKeeper {
 public:
  StatusKeeper() {
    sigaction(SIGCHLD, nullptr, &before_);
    if (before_.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
  }
  StatusKeeper(const StatusKeeper&) = delete;
  StatusKeeper& operator=(const StatusKeeper&) = delete;
  ~StatusKeeper() { restore(); }

  void restore() const noexcept {
    if (before_.sa_handler == SIG_IGN) sigaction(SIGCHLD, &before_, nullptr);
  }

 private:
  struct sigaction before_{};
};

/// Holds signals back until there is a command to pass them to.
class SignalRelay {
 public:
  SignalRelay() {
    sigset_t relayed;
    sigemptyset(&relayed);
    for (const int signal : relayed_signals) sigaddset(&relayed, signal);
    pthread_sigmask(SIG_BLOCK, &relayed, &mask_);
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() { restore(); }

  void pass_to(pid_t command) {
    relay_target = command;
    struct sigaction relay{};
    relay.sa_sigaction = relay_signal;
    relay.sa_flags = SA_SIGINFO | SA_RESTART;
    for (const int signal : relayed_signals) sigaction(signal, &relay, &replaced_[signal]);
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

  void restore() const noexcept {
    for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
    relay_target = 0;
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_{};
  std::map<int, struct sigaction> replaced_;
};

struct Pipe {
  File reader;
  File writer;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("open", "a pipe");
  return {File(ends[0], "the command's pipe"), File(ends[1], "the command's pipe")};
}

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> assignments_with(std::map<std::string, std::string> added) {
  added.merge(whole_environment());
  std::vector<std::string> assignments;
  assignments.reserve(added.size());
  for (const auto& [name, value] : added) assignments.push_back(fmt::format("{}={}", name, value));
  return assignments;
}

ProcessResult wait_for_process(pid_t command) {
  int status = 0;
  while (waitpid(command, &status, 0) == -1) {
    if (errno != EINTR) throw_errno("wait for", "the command");
  }
  if (WIFSIGNALED(status)) return {.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
  return {.status = WEXITSTATUS(status)};
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& argv, const ProcessOptions& options) {
  if (argv.empty()) throw Error(ErrorCode::invalid_argument, "there is no command to run");
  const std::vector<std::string> assignments = assignments_with(options.environment);
  const std::vector<char*> arguments = null_terminated(argv);
  const std::vector<char*> variables = null_terminated(assignments);
  Pipe failure = open_pipe();
  Pipe output = open_pipe();

  const StatusKeeper statuses;
  std::optional<SignalRelay> relay;
  if (options.pass_signals) relay.emplace();
  const pid_t parent = getpid();
  const pid_t command = fork();
  if (command == -1) throw_errno("start", argv[0]);
  if (command == 0) {
    // SIGKILL is the one signal that no handler can pass on.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) raise(SIGKILL);
    statuses.restore();
    if (relay) relay->restore();
    if (options.capture_stdout) dup2(output.writer.descriptor(), STDOUT_FILENO);
    execvpe(arguments[0], arguments.data(), variables.data());
    const int cause = errno;
    [[maybe_unused]] const auto told = write(failure.writer.descriptor(), &cause, sizeof cause);
    _exit(cause == ENOENT ? 127 : 126);
  }
  if (relay) relay->pass_to(command);
  failure.writer.close();
  output.writer.close();

  if (int cause = 0; read(failure.reader.descriptor(), &cause, sizeof cause) > 0) {
    warn("cannot run {}: {}", quote(argv[0]), std::generic_category().message(cause));
  }
  Bytes captured = options.capture_stdout ? output.reader.read_to_end() : Bytes();
  ProcessResult result = wait_for_process(command);
  result.output = std::move(captured);
  return result;
}

void survive_failed_writes() {
  // Unlike an ignored signal, a handled one is back to its default in a command.
  const auto do_nothing = [](int /*signal*/) {};
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, do_nothing) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

int end_like(const ProcessResult& result) {
  if (result.signal != 0) {
    // Our core dump would overwrite the command's.
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(result.signal, SIG_DFL);
    raise(result.signal);
  }
  return result.status;
}

}  // namespace preheat::detail
