#include "compiler_command.hpp"

#include <algorithm>
#include <filesystem>

#include <preheat/core/device.hpp>
#include <preheat/core/host.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/process.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/core/text.hpp>
#include <preheat/detail/store/source_text.hpp>

#include "words.hpp"

namespace preheat::cli {
namespace {

/// The program's name without a folder, target or version: `g++` for `/bin/aarch64-linux-g++-12`.
std::string_view plain_name_of(std::string_view program) {
  program = program.substr(0, program.find_last_not_of("0123456789.-") + 1);
  return program.substr(program.find_last_of("/-") + 1);
}

}  // namespace

std::optional<CompilerCommand> CompilerCommand::in(const std::vector<std::string>& words) {
  const bool has_launcher =
      is_one_of(plain_name_of(words.front()),
                {"ccache", "sccache", "distcc", "env", "nice", "time", "timeout"});
  const auto compiler = std::ranges::find_if(words, [](const std::string& word) {
    return word.find('=') == std::string::npos &&
           is_one_of(plain_name_of(word), {"gcc", "g++", "cc", "c++", "clang", "clang++", "nvcc"});
  });
  if (compiler == words.end() || (compiler != words.begin() && !has_launcher)) return std::nullopt;

  CompilerCommand command;
  command.program_.assign(words.begin(), compiler + 1);
  command.is_nvcc_ = plain_name_of(*compiler) == "nvcc";
  command.add_arguments({compiler + 1, words.end()}, 0);
  return command;
}

void CompilerCommand::add_arguments(const Words& words, int depth) {
  constexpr int deepest = 16;
  const auto expand = [&](const std::string& file) {
    if (std::error_code absent; depth == deepest || !std::filesystem::is_regular_file(file, absent))
      return false;
    response_files_.push_back(file);
    add_arguments(words_in(read_file(file).view()), depth + 1);
    return true;
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_next = i + 1 < words.size();
    if (is_one_of(word, {"-optf", "--options-file"}) && has_next && expand(words[i + 1])) {
      ++i;
    } else if (word == "-Xlinker" && has_next) {
      linker_words_.push_back(words[++i]);
    } else if (word.starts_with("-Wl,")) {
      std::ranges::move(detail::split_list(word.substr(4), ','), std::back_inserter(linker_words_));
    } else if (!word.starts_with('@') || !expand(word.substr(1))) {
      arguments_.push_back(word);
    }
  }
}

bool CompilerCommand::has_argument(bool (*matches)(std::string_view)) const {
  return std::ranges::any_of(arguments_, matches);
}

void CompilerCommand::add_surroundings(KeyBuilder& key) const {
  for (const char* name :
       {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH",
        "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH", "CCC_OVERRIDE_OPTIONS", "NVCC_PREPEND_FLAGS",
        "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    if (const auto value = detail::environment(name)) key.add(name, *value);
  }
  key.add("compiler", detail::find_program(program_.back()));
  if (is_nvcc_) key.add("host_compiler", detail::find_program("gcc"));

  if (has_argument(
          [](auto word) { return word == "native" || word.find("=native") != word.npos; })) {
    key.add("host", Host::current());
    if (is_nvcc_) key.add_shown("device", Device::current());
  }
  const bool names_its_folder = has_argument([](auto word) {
    return (word.starts_with("-g") && !starts_with_one_of(word, {"-gencode", "-g0", "-gcc"})) ||
           is_one_of(word, {"-G", "--debug", "--device-debug", "-lineinfo", "--generate-line-info",
                            "--coverage", "-fprofile-arcs", "-fprofile-generate"});
  });
  if (names_its_folder) key.add("folder", detail::working_folder());
}

std::vector<std::string> CompilerCommand::input_words() const {
  std::vector<std::string> words = arguments_to_scan();
  words.insert(words.end(), response_files_.begin(), response_files_.end());
  const Names linker_outputs = {"-Map", "--Map", "-o", "--dependency-file", "--out-implib"};
  for (std::size_t i = 0; i < linker_words_.size(); ++i) {
    if (is_one_of(linker_words_[i], linker_outputs)) {
      ++i;
    } else if (!starts_with_one_of(linker_words_[i], linker_outputs)) {
      words.push_back(linker_words_[i]);
    }
  }
  std::ranges::move(values_after(Words(words), "-T"), std::back_inserter(words));
  return words;
}

std::vector<std::string> CompilerCommand::arguments_to_scan() const {
  const Names with_value = {"-o",  "-MF",      "-MT",           "-MQ",
                            "-MJ", "--output", "--output-file", "--dependency-output"};
  const Names nvcc_phases = {
      "-c",       "--compile",  "-cubin",       "--cubin",    "-ptx",   "--ptx",  "-fatbin",
      "--fatbin", "-E",         "--preprocess", "-lib",       "--lib",  "-dlink", "--device-link",
      "-dw",      "--device-w", "-optix-ir",    "--optix-ir", "-ltoir", "--ltoir"};
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const std::string& word = arguments_[i];
    const bool is_output =
        starts_with_one_of(
            word, {"-M", "-Wp,-M", "-o=", "--output=", "--output-file=", "--dependency-output=",
                   "--generate-dependencies", "--generate-nonsystem-dependencies"}) ||
        (is_nvcc_ ? is_one_of(word, nvcc_phases) : word.starts_with("-o"));
    if (is_one_of(word, with_value)) {
      ++i;
    } else if (word.starts_with("-X") && word.find('=') == std::string::npos &&
               i + 1 < arguments_.size()) {
      // The next word is another program's.
      if (!arguments_[++i].starts_with("-M")) kept.insert(kept.end(), {word, arguments_[i]});
    } else if (is_nvcc_ && is_one_of(word, {"-dc", "--device-c"})) {
      kept.emplace_back("-rdc=true");
    } else if (!is_output) {
      kept.push_back(word);
    }
  }
  return kept;
}

bool CompilerCommand::reads_stdin() const {
  return std::ranges::any_of(arguments_to_scan(), [](const std::string& word) {
    return is_one_of(word, {"-", "/dev/stdin"});
  });
}

std::string CompilerCommand::obstacle() const {
  if (std::ranges::any_of(
          program_, [](const auto& word) { return starts_with_one_of(word, {"-C", "--chdir"}); })) {
    return "the compiler runs in another folder";
  }
  for (const std::string& word : arguments_to_scan()) {
    std::error_code absent;
    // A look at a pipe would take its content from the compile.
    if (word != "/dev/stdin" && std::filesystem::is_fifo(word, absent)) return word + " is a pipe";
    if (starts_with_one_of(word, {"-fprofile-use", "-fprofile-instr-use", "-fauto-profile",
                                  "-fbranch-probabilities"}) &&
        !std::filesystem::is_regular_file(word.substr(word.find('=') + 1), absent)) {
      return word + " names no file for its profile";
    }
  }
  return "";
}

void CompilerCommand::add_inputs(Inputs& inputs, const detail::File& input) const try {
  if (const std::string reason = obstacle(); !reason.empty())
    throw Error(ErrorCode::invalid_argument, "{}", reason);
  Words scan = program_;
  scan.insert(scan.end(), {"-M", "-w", is_nvcc_ ? "-Xcompiler=-v" : "-v"});
  std::ranges::move(arguments_to_scan(), std::back_inserter(scan));
  const detail::StagedFile errors(detail::temporary_folder(), 0600);
  const auto result = detail::run_process(scan, {.environment = {{"LC_ALL", "C"}},
                                                 .capture_stdout = true,
                                                 .input = &input,
                                                 .errors = &errors.file()});
  // The compile itself is not started after a Ctrl-C.
  if (result.was_told_to_stop) detail::end_like(result);

  const Bytes report = errors.file().contents();
  const std::vector<std::string> folders = search_folders_in(report.view());
  Words files = detail::prerequisites_in(result.output.view());
  std::erase(files, "/dev/stdin");
  if (result.status != 0 || (result.output.empty() && !folders.empty())) {
    inputs.mark_incomplete(fmt::format("{} -M did not name its headers", program_.back()));
  }
  const Bytes piped = reads_stdin() ? input.contents() : Bytes();
  inputs.add_headers(files, folders, {{"stdin", piped.view()}});
  for (const std::string& file : files) {
    // GCC takes a precompiled header from any search folder, and does not report it.
    Words places = {file};
    for (const std::string& folder : folders)
      places.push_back(folder / std::filesystem::path(file).filename());
    for (const std::string& place : places) {
      if (detail::exists(place + ".gch")) inputs.add_file(place + ".gch");
    }
  }
  add_programs(inputs, report.view());
  add_libraries(inputs);
} catch (const Error& error) {
  inputs.mark_incomplete(error.what());
}

void CompilerCommand::add_programs(Inputs& inputs, std::string_view report) const {
  const std::string compiler = detail::find_program(program_.back());
  for (const std::string& program :
       {compiler, detail::find_program("as"), detail::find_program("ld")}) {
    if (!program.empty()) inputs.add_file(program);
  }
  // The report shows each command that the driver runs, such as that of cc1plus.
  for (const std::string& line : detail::split_list(report, '\n')) {
    const std::vector<std::string> words = words_in(line);
    if (words.size() > 1 && words[0].starts_with('/') && words[1].starts_with('-')) {
      inputs.add_lookup(words[0]);
    }
  }
  if (std::error_code absent; is_nvcc_) {
    const auto folder = std::filesystem::canonical(compiler, absent).parent_path();
    for (const char* helper : {"cudafe++", "ptxas", "fatbinary", "../nvvm/bin/cicc"}) {
      inputs.add_lookup(folder / helper);
    }
  }
}

void CompilerCommand::add_libraries(Inputs& inputs) const {
  Words words = arguments_;
  words.insert(words.end(), linker_words_.begin(), linker_words_.end());
  Words folders = detail::split_list(detail::environment("LIBRARY_PATH").value_or(""), ':');
  std::ranges::move(values_after(words, "-L"), std::back_inserter(folders));
  for (const std::string& folder : folders) {
    for (const std::string& name : values_after(words, "-l")) {
      for (const char* ending : {"so", "a"}) {
        inputs.add_lookup(name.starts_with(':') ? detail::join_path(folder, name.substr(1))
                                                : fmt::format("{}/lib{}.{}", folder, name, ending));
      }
    }
  }
}

}  // namespace preheat::cli
