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

  /// Runs the compiler, and returns what it printed. It reads `source` from its stdin.
  std::string run(std::vector<std::string> arguments, std::string_view source = "") const {
    arguments.insert(arguments.begin(), {"env", "LC_ALL=C", "c++"});
    preheat::write_file(file("source"), source);
    const std::string log = file("log");
    int status = 0;
    const bool succeeded = waitpid(start(arguments, log), &status, 0) > 0 && status == 0;
    std::string printed(preheat::read_file(log).view());
    if (!succeeded) throw std::runtime_error("c++ failed:\n" + printed);
    return printed;
  }

  /// Makes the file `kernel.so`.
  std::string build(std::string_view source, std::vector<std::string> flags,
                    const std::vector<std::string>& more) const {
    flags.insert(flags.begin(), {"-xc++", "-", "-o", file("kernel.so")});
    flags.insert(flags.end(), more.begin(), more.end());
    return run(std::move(flags), source);
  }

 private:
  pid_t start(std::vector<std::string>& command, const std::string& log) const {
    std::vector<char*> words(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, file("source").c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run c++");
    return child;
  }

  std::string path_ = std::filesystem::temp_directory_path() / "preheat-example-XXXXXX";
};

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

CppCompiler::CppCompiler(std::vector<std::string> flags) : flags_(std::move(flags)) {
  flags_.insert(flags_.end(), {"-shared", "-fPIC"});
  const Workshop workshop;
  version_ = first_line(workshop.run({"--version"}));
  target_ = first_line(workshop.run({"-dumpmachine"}));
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

preheat::Bytes CppCompiler::compile(std::string_view source, preheat::Inputs& inputs) const {
  const Workshop workshop;
  const std::string rules = workshop.file("kernel.d");
  const std::string report = workshop.build(source, flags_, {"-MD", "-MF", rules, "-v"});
  inputs.add_depfile(rules, preheat::search_folders_in(report), {{"stdin", source}});
  return preheat::read_file(workshop.file("kernel.so"));
}

preheat::Bytes CppCompiler::compile(std::string_view source) const {
  const Workshop workshop;
  workshop.build(source, flags_, {"-nostdinc"});
  return preheat::read_file(workshop.file("kernel.so"));
}

}  // namespace example
