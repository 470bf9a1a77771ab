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

namespace preheat::cli {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Names names) { return std::ranges::count(names, word) != 0; }

bool starts_with_one_of(std::string_view word, Names starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return word.starts_with(start); });
}

/// The program's name without a folder, target or version: `g++` for `/bin/aarch64-linux-g++-12`.
std::string_view plain_name_of(std::string_view program) {
  program = program.substr(0, program.find_last_not_of("0123456789.-") + 1);
  return program.substr(program.find_last_of("/-") + 1);
}

/// The words of a response file, where quotes and backslashes work as in a shell.
std::vector<std::string> response_words_in(std::string_view text) {
  std::vector<std::string> words(1);
  char open_quote = '\0';
  for (std::size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (open_quote != '\0' ? c == open_quote : c == '"' || c == '\'') {
      open_quote = open_quote != '\0' ? '\0' : c;
    } else if (open_quote == '\0' && detail::trim({&c, 1}).empty()) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

/// The values of a one-letter option, whether each is joined to it or follows it.
std::vector<std::string> values_after(const std::vector<std::string>& words,
                                      std::string_view option) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) {
      values.push_back(words[++i]);
    } else if (words[i].starts_with(option)) {
      values.push_back(words[i].substr(option.size()));
    }
  }
  return values;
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
  for (auto word = compiler + 1; word != words.end(); ++word) command.add_argument(*word, 0);
  return command;
}

void CompilerCommand::add_argument(const std::string& word, int depth) {
  constexpr int deepest = 16;
  std::error_code absent;
  if (!word.starts_with('@') || depth == deepest ||
      !std::filesystem::is_regular_file(word.substr(1), absent)) {
    arguments_.push_back(word);
    return;
  }
  response_files_.push_back(word.substr(1));
  for (const std::string& inner : response_words_in(read_file(word.substr(1)).view())) {
    add_argument(inner, depth + 1);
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
  return words;
}

std::vector<std::string> CompilerCommand::arguments_to_scan() const {
  const Names with_value = {
      "-o", "-MF", "-MT", "-MQ", "-MJ", "--output-file", "--dependency-output"};
  const Names nvcc_phases = {
      "-c",       "--compile",  "-cubin",       "--cubin",    "-ptx",   "--ptx",  "-fatbin",
      "--fatbin", "-E",         "--preprocess", "-lib",       "--lib",  "-dlink", "--device-link",
      "-dw",      "--device-w", "-optix-ir",    "--optix-ir", "-ltoir", "--ltoir"};
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const std::string& word = arguments_[i];
    const bool is_output =
        starts_with_one_of(word,
                           {"-M", "-Wp,-M", "-o=", "--output-file=", "--dependency-output=",
                            "--generate-dependencies", "--generate-nonsystem-dependencies"}) ||
        (is_nvcc_ ? is_one_of(word, nvcc_phases) : word.starts_with("-o"));
    if (is_one_of(word, with_value)) {
      ++i;
    } else if (is_nvcc_ && is_one_of(word, {"-dc", "--device-c"})) {
      kept.emplace_back("-rdc=true");
    } else if (!is_output) {
      kept.push_back(word);
    }
  }
  return kept;
}

void CompilerCommand::add_inputs(Inputs& inputs) const try {
  std::vector<std::string> scan = program_;
  std::ranges::move(arguments_to_scan(), std::back_inserter(scan));
  scan.insert(scan.end(), {"-M", "-w", is_nvcc_ ? "-Xcompiler=-v" : "-v"});
  const auto nothing = detail::File::open("/dev/null", detail::File::Access::read);
  const detail::StagedFile errors(detail::temporary_folder(), 0600);
  const auto result = detail::run_process(scan, {.environment = {{"LC_ALL", "C"}},
                                                 .capture_stdout = true,
                                                 .input = &nothing,
                                                 .errors = &errors.file()});
  // The compile itself is not started after a Ctrl-C.
  if (result.was_told_to_stop) detail::end_like(result);

  const Bytes report = errors.file().contents();
  const std::vector<std::string> folders = search_folders_in(report.view());
  const std::vector<std::string> files = detail::prerequisites_in(result.output.view());
  if (result.status != 0 || (result.output.empty() && !folders.empty())) {
    inputs.mark_incomplete(fmt::format("{} -M did not name its headers", program_.back()));
  }
  inputs.add_headers(files, folders);
  for (const std::string& file : files) {
    if (detail::exists(file + ".gch")) inputs.add_file(file + ".gch");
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
    const std::vector<std::string> words = response_words_in(line);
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
  for (const std::string& folder : values_after(arguments_, "-L")) {
    for (const std::string& name : values_after(arguments_, "-l")) {
      for (const char* ending : {"so", "a"}) {
        inputs.add_lookup(name.starts_with(':') ? detail::join_path(folder, name.substr(1))
                                                : fmt::format("{}/lib{}.{}", folder, name, ending));
      }
    }
  }
}

}  // namespace preheat::cli
