#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/wait.hpp>

#include "aws_credentials.hpp"

namespace preheat::detail {
namespace {

[[noreturn]] void fail_command(std::string_view fault) {
  throw Error(ErrorCode::io, "the credential command {}", fault);
}

/// A shell in a process group of its own. `run_process` takes over the program's signals, which a
/// library's thread must not do.
class CredentialShell {
 public:
  CredentialShell(const std::string& command, const File& output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // What it says there may hold a secret.
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    const std::array<const char*, 4> words = {"sh", "-c", command.c_str(), nullptr};
    const int cause = posix_spawn(&id_, "/bin/sh", &files, &attributes,
                                  const_cast<char* const*>(words.data()), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (cause != 0) fail_command("cannot start: " + std::generic_category().message(cause));
  }
  CredentialShell(const CredentialShell&) = delete;
  CredentialShell& operator=(const CredentialShell&) = delete;
  ~CredentialShell() {
    if (has_ended()) return;
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  /// If the program itself reaps all children, the status is lost, and counts as success.
  bool has_ended() {
    has_ended_ = has_ended_ || waitpid(id_, &status_, WNOHANG) != 0;
    return has_ended_;
  }
  int status() const { return WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_); }

 private:
  pid_t id_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::string output_of_credential_command(const std::string& command) {
  constexpr std::chrono::seconds patience(30);
  constexpr std::size_t longest_output = 64 << 10;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_command("cannot start, for lack of descriptors");
  const File reader(ends[0], "the credential command's pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  CredentialShell shell(command, File(ends[1], reader.path()));

  // The pipe's end tells nothing, since a daemon that the command starts may keep it open.
  std::string output;
  const auto is_over = [&] {
    const bool has_ended = shell.has_ended();
    std::array<char, 4096> piece;
    for (ssize_t size = 0; (size = read(ends[0], piece.data(), piece.size())) > 0;) {
      if (output.append(piece.data(), size).size() > longest_output)
        fail_command("prints too much");
    }
    return has_ended;
  };
  if (!wait_until(patience, is_over)) {
    fail_command(fmt::format("did not end within {} s", patience.count()));
  }
  if (shell.status() != 0) fail_command(fmt::format("ended with status {}", shell.status()));
  return output;
}

}  // namespace preheat::detail
