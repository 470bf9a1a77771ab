#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>

#include <preheat/core/config.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/process.hpp>

#include "signal_relay.hpp"
#include "spool.hpp"
#include "system_call.hpp"

namespace preheat::detail {
namespace {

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

/// A command that is ready to start, so that a forked child need allocate nothing.
class Launch {
 public:
  Launch(const std::vector<std::string>& argv, const std::map<std::string, std::string>& added)
      : assignments_(assignments_with(added)),
        arguments_(null_terminated(argv)),
        variables_(null_terminated(assignments_)) {
    if (argv.empty()) throw Error(ErrorCode::invalid_argument, "there is no command to run");
  }

  /// Returns only if it fails, and gives the `errno`.
  int exec() const {
    execvpe(arguments_[0], arguments_.data(), variables_.data());
    return errno;
  }

  void warn_of(int cause) const {
    warn("cannot run {}: {}", quote(arguments_[0]), std::generic_category().message(cause));
  }

  static int status_for(int cause) { return cause == ENOENT ? 127 : 126; }

 private:
  std::vector<std::string> assignments_;
  std::vector<char*> arguments_;
  std::vector<char*> variables_;
};

/// The command's result, if it has ended. PID 1 also reaps the orphans that it is given.
std::optional<ProcessResult> reap(pid_t command) {
  int status = 0;
  for (pid_t ended = 0; ended != command;) {
    ended = waitpid(getpid() == 1 ? -1 : command, &status, WNOHANG);
    if (ended == -1) throw_errno("wait for", "the command");
    if (ended == 0) return std::nullopt;
  }
  if (!WIFSIGNALED(status)) return ProcessResult{.status = WEXITSTATUS(status)};
  return ProcessResult{.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
}

/// Takes what the pipe holds now. Returns false if that is nothing.
bool drain(const File& pipe, Spool& output) {
  int size = 0;
  if (ioctl(pipe.descriptor(), FIONREAD, &size) != 0 || size == 0) return false;
  std::string piece(size, '\0');
  piece.resize(pipe.read(piece));
  output.append(piece);
  return true;
}

ProcessResult attend(pid_t command, SignalRelay& relay, const File& stdout_pipe) {
  Spool output(stdout_pipe.path());
  std::array<pollfd, 2> sources = {
      {{relay.descriptor(), POLLIN, 0}, {stdout_pipe.descriptor(), POLLIN, 0}}};
  std::optional<ProcessResult> result;
  while (!(result = reap(command))) {
    poll(sources.data(), sources.size(), -1);
    const bool has_closed = sources[1].revents != 0 && !drain(stdout_pipe, output);
    if (has_closed) sources[1].fd = -1;
    relay.pass_to(command);
  }
  drain(stdout_pipe, output);
  relay.pass_to(0);
  result->was_told_to_stop = relay.saw_request_to_stop() || result->signal == SIGTERM;
  result->output = std::move(output).take();
  return *result;
}

}  // namespace

std::string find_program(const std::string& name) {
  const auto can_run = [](const std::string& path) {
    struct stat status{};
    return access(path.c_str(), X_OK) == 0 && stat(path.c_str(), &status) == 0 &&
           S_ISREG(status.st_mode);
  };
  if (name.find('/') != std::string::npos) return can_run(name) ? name : "";
  const std::string folders = environment("PATH").value_or("/bin:/usr/bin");
  for (std::size_t start = 0; start <= folders.size();) {
    const std::size_t end = std::min(folders.find(':', start), folders.size());
    // An empty part stands for the working folder.
    std::string path = (end == start ? "." : folders.substr(start, end - start)) + '/' + name;
    if (can_run(path)) return path;
    start = end + 1;
  }
  return "";
}

ProcessResult run_process(const std::vector<std::string>& argv, const ProcessOptions& options) {
  const Launch launch(argv, options.environment);
  SignalRelay relay;
  Pipe failure = open_pipe();
  Pipe output = open_pipe();

  const pid_t parent = getpid();
  const pid_t command = fork();
  if (command == -1) throw_errno("start", argv[0]);
  if (command == 0) {
    // SIGKILL is the one signal that nothing can pass on.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) raise(SIGKILL);
    relay.restore();
    if (options.capture_stdout) dup2(output.writer.descriptor(), STDOUT_FILENO);
    if (options.input) dup2(options.input->descriptor(), STDIN_FILENO);
    if (options.errors) dup2(options.errors->descriptor(), STDERR_FILENO);
    const int cause = launch.exec();
    [[maybe_unused]] const auto told = write(failure.writer.descriptor(), &cause, sizeof cause);
    _exit(Launch::status_for(cause));
  }
  failure.writer.close();
  output.writer.close();
  relay.watch_group();
  if (int cause = 0; read(failure.reader.descriptor(), &cause, sizeof cause) > 0) {
    launch.warn_of(cause);
  }
  return attend(command, relay, output.reader);
}

int exec_process(const std::vector<std::string>& argv,
                 const std::map<std::string, std::string>& environment) {
  const Launch launch(argv, environment);
  const int cause = launch.exec();
  launch.warn_of(cause);
  return Launch::status_for(cause);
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
