#pragma once

#include <optional>
#include <string>
#include <vector>

#include <preheat/core/key_builder.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/store/inputs.hpp>

#include "words.hpp"

namespace preheat::cli {

/// A command that runs gcc, clang or nvcc, by itself or behind a launcher such as `env`.
class CompilerCommand {
 public:
  static std::optional<CompilerCommand> in(const std::vector<std::string>& words);

  /// Adds what the compiler takes from its variables, its folder and this machine.
  void add_surroundings(KeyBuilder& key) const;

  /// The words that may name inputs: the response files, and all arguments but those for outputs.
  std::vector<std::string> input_words() const;

  /// Has the compiler preprocess its sources, and adds the headers and programs that it reports.
  /// `input` is a file that stands for its stdin.
  void add_inputs(Inputs& inputs, const detail::File& input) const;

  bool reads_stdin() const;

 private:
  void add_arguments(const Words& words, int depth);
  /// Why its inputs can't be known; empty if they can.
  std::string obstacle() const;
  bool has_argument(bool (*matches)(std::string_view)) const;
  /// The arguments without those that name outputs, or that nvcc refuses beside `-M`.
  std::vector<std::string> arguments_to_scan() const;
  void add_programs(Inputs& inputs, std::string_view report) const;
  void add_libraries(Inputs& inputs) const;

  std::vector<std::string> program_;    ///< Any launcher's words, and then the compiler.
  std::vector<std::string> arguments_;  ///< With the words of response files in their place.
  Words linker_words_;  ///< What -Wl and -Xlinker hand on. `arguments_` leaves them out.
  std::vector<std::string> response_files_;
  bool is_nvcc_ = false;
};

}  // namespace preheat::cli
