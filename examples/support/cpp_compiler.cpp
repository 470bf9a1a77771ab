#include "support/cpp_compiler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/core/file.hpp>
#include <preheat/core/host.hpp>

namespace example {
namespace {

/// A temporary folder in which the compiler runs.
class Workshop {
 public:
  Workshop() {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
    }
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string file(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

  /// Runs the compiler, and returns the first line that it printed.
  std::string run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "c++");
    const std::string log = file("log");
    int status = 0;
    const bool succeeded = waitpid(start(arguments, log), &status, 0) > 0 && status == 0;
    const std::string printed(preheat::read_file(log).view());
    if (!succeeded) throw std::runtime_error("c++ failed:\n" + printed);
    return printed.substr(0, printed.find('\n'));
  }

 private:
  static pid_t start(std::vector<std::string>& command, const std::string& log) {
    std::vector<char*> words(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run c++");
    return child;
  }

  std::string path_ = std::filesystem::temp_directory_path() / "preheat-example-XXXXXX";
};

}  // namespace

CppCompiler::CppCompiler(std::vector<std::string> flags) : flags_(std::move(flags)) {
  flags_.insert(flags_.end(), {"-shared", "-fPIC"});
  const Workshop workshop;
  version_ = workshop.run({"--version"});
  target_ = workshop.run({"-dumpmachine"});
}

preheat::Key CppCompiler::key(std::string subject, std::string_view source) const {
  return preheat::KeyBuilder(std::move(subject))
      .add("source", source)
      .add_shown("compiler", version_)
      .add_shown("flags", flags_, fmt::format("{}", fmt::join(flags_, " ")))
      .add_shown("target", target_)
      .add("host", preheat::Host::current())
      .build();
}

preheat::Bytes CppCompiler::compile(std::string_view source) const {
  const Workshop workshop;
  const std::string input = workshop.file("kernel.cpp");
  const std::string output = workshop.file("kernel.so");
  preheat::write_file(input, source);
  std::vector<std::string> arguments = {input, "-o", output};
  arguments.insert(arguments.end(), flags_.begin(), flags_.end());
  workshop.run(std::move(arguments));
  return preheat::read_file(output);
}

}  // namespace example
