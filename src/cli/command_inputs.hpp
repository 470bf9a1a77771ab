#pragma once

#include <optional>
#include <string>
#include <vector>

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/core/staged_file.hpp>

#include "compiler_command.hpp"

namespace preheat::cli {

/// All that `get` can tell of what a command's result depends on.
class CommandInputs {
 public:
  struct Options {
    std::string output{};  ///< The file that the command makes, if any.
    std::vector<std::string> files{};
    std::optional<std::string> depfile{};
  };

  CommandInputs(const std::vector<std::string>& words, Options options);

  /// The user's key, with fields for what is known before the command runs.
  Key key(const std::string& text) const;

  /// A copy of stdin, from its start, if a compiler takes its source from there.
  std::optional<detail::File> copy_of_stdin() const;

  // Call these around the command.
  void add_before(Inputs& inputs) const;
  void add_after(Inputs& inputs) const;

 private:
  /// Each word, or part of a word such as `--file=NAME`, that may name a file.
  std::vector<std::string> possible_paths() const;

  std::vector<std::string> words_;
  Options options_;
  std::string program_;
  std::optional<CompilerCommand> compiler_;
  std::optional<detail::StagedFile> stdin_;
};

}  // namespace preheat::cli
