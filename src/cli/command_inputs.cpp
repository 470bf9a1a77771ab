#include "command_inputs.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/ranges.h>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/process.hpp>

#include "files.hpp"

namespace preheat::cli {
namespace {

bool is_same_path(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code unknown;
  return !b.empty() &&
         weakly_canonical(absolute(a), unknown) == weakly_canonical(absolute(b), unknown);
}

}  // namespace

CommandInputs::CommandInputs(const std::vector<std::string>& words, Options options)
    : words_(words),
      options_(std::move(options)),
      program_(detail::find_program(words.front())),
      compiler_(CompilerCommand::in(words)) {
  for (const std::string& file : options_.files) {
    if (std::error_code absent; std::filesystem::is_regular_file(file, absent)) continue;
    throw Error(ErrorCode::not_found, "--input {} is not a file", detail::quote(file));
  }
  if (compiler_ && compiler_->reads_stdin()) {
    stdin_.emplace(detail::temporary_folder(), 0600).file().write(read_input("-").view());
  }
}

std::optional<detail::File> CommandInputs::copy_of_stdin() const {
  if (!stdin_) return std::nullopt;
  return detail::File::open(fmt::format("/proc/self/fd/{}", stdin_->file().descriptor()),
                            detail::File::Access::read);
}

Key CommandInputs::key(const std::string& text) const {
  KeyBuilder fields("");
  fields.add("command", words_).add_shown("program", program_);
  if (!options_.files.empty()) fields.add("--input", options_.files);
  if (options_.depfile) fields.add("--depfile", *options_.depfile);
  if (stdin_) fields.add("stdin", stdin_->file().contents().view());
  if (compiler_) compiler_->add_surroundings(fields);
  return {text, fields.build().fields()};
}

void CommandInputs::add_before(Inputs& inputs) const {
  if (!program_.empty()) inputs.add_file(program_);
  for (const std::string& file : options_.files) inputs.add_file(file);
  for (const std::string& path : possible_paths()) {
    if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
      inputs.add_file(path);
  }
  if (!compiler_) return;
  compiler_->add_inputs(inputs, stdin_
                                    ? *copy_of_stdin()
                                    : detail::File::open("/dev/null", detail::File::Access::read));
}

void CommandInputs::add_after(Inputs& inputs) const {
  if (options_.depfile) {
    // The search folders may stand in a script that is one of the words.
    const Words words = words_in(fmt::format("{}", fmt::join(words_, " ")));
    inputs.add_depfile(*options_.depfile, values_after(words, "-I"));
  }
  // What has appeared meanwhile is the command's output. The rest may name a file next time.
  for (const std::string& path : possible_paths()) {
    std::error_code trouble;
    if (!std::filesystem::exists(path, trouble) && !trouble) inputs.add_lookup(path);
  }
}

std::vector<std::string> CommandInputs::possible_paths() const {
  const std::vector<std::string> words =
      compiler_ ? compiler_->input_words() : std::vector(words_.begin() + 1, words_.end());
  std::vector<std::string> paths = words;
  for (std::string word : words) {
    std::ranges::replace_if(word, [](char c) { return c == '=' || c == '@'; }, ',');
    std::ranges::move(detail::split_list(word, ','), std::back_inserter(paths));
  }
  std::erase_if(paths, [&](const std::string& path) {
    // The files under /dev and /proc stand for streams, such as a redirected stdout.
    const bool is_stream =
        (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")) || path.starts_with("/proc/");
    return path.empty() || path.starts_with('-') || is_stream ||
           is_same_path(path, options_.output) || is_same_path(path, options_.depfile.value_or(""));
  });
  return paths;
}

}  // namespace preheat::cli
