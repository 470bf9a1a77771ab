#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include <preheat/compilers/nvrtc_program.hpp>
#include <preheat/detail/compilers/nvrtc_inputs.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::detail {
namespace {

/// The program's options and those that NVRTC takes from the environment.
std::vector<std::string> all_options_of(const NvrtcProgram& program) {
  std::vector<std::string> options;
  options.reserve(program.options.size());
  for (const std::string& option : program.options) options.emplace_back(trim(option));
  std::ranges::move(split_list(environment("NVRTC_APPEND_FLAGS").value_or(""), ' '),
                    std::back_inserter(options));
  return options;
}

/// The values of an option, whether each is joined to its name or follows it.
std::vector<std::string> values_of_option(const std::vector<std::string>& options,
                                          std::initializer_list<std::string_view> names) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < options.size(); ++i) {
    for (const std::string_view name : names) {
      if (!options[i].starts_with(name)) continue;
      std::string_view value = std::string_view(options[i]).substr(name.size());
      if (value.empty() && i + 1 < options.size()) value = options[i + 1];
      values.emplace_back(trim(value.substr(value.starts_with('=') ? 1 : 0)));
    }
  }
  return values;
}

/// The line `L 1 "name" 1` marks the start of a header.
std::set<std::string> headers_in_listing(std::string_view listing) {
  constexpr std::string_view start = "\nL 1 \"";
  constexpr std::string_view end = "\" 1";
  std::set<std::string> headers;
  for (auto at = listing.find(start); at != std::string_view::npos; at = listing.find(start, at)) {
    at += start.size();
    const std::string_view rest = listing.substr(at, listing.find('\n', at) - at);
    if (rest.ends_with(end)) headers.emplace(rest.substr(0, rest.size() - end.size()));
  }
  return headers;
}

}  // namespace

Key nvrtc_key(const NvrtcProgram& program, const std::string& version, const Digest& build) {
  const auto check_text = [](const std::string& name, const std::string& text) {
    if (text.find('\0') == std::string::npos) return;
    throw Error(ErrorCode::invalid_argument,
                "{} holds a NUL byte, where NVRTC would stop reading; save it as UTF-8", name);
  };
  check_text(program.name, program.source);
  for (const auto& [name, text] : program.headers) check_text(name, text);

  const std::vector<std::string> options = all_options_of(program);
  const auto architectures = values_of_option(options, {"-arch", "--gpu-architecture"});
  KeyBuilder key(std::filesystem::path(program.name).filename());
  key.add("source", program.source)
      .add("name", program.name)
      .add("headers", program.headers)
      .add("name_expressions", program.name_expressions)
      .add("options", options)
      .add_shown("architecture", architectures.empty() ? "default" : architectures.back())
      .add_shown("compiler", version)
      .add("compiler_build", build)
      .add("NV_NVVM_VERSION", environment("NV_NVVM_VERSION"));
  // Debug information names the working folder.
  if (!values_of_option(options, {"-G", "--device-debug", "-lineinfo", "--generate-line-info"})
           .empty()) {
    key.add("folder", working_folder());
  }
  return key.build();
}

NvrtcListing::NvrtcListing(const NvrtcProgram& program)
    : program_(program), folder_(join_path(temporary_folder(), "preheat-nvrtc-XXXXXX")) {
  const auto conflicts = {"-pch", "--pch", "-use-pch", "--use-pch", "-create-pch", "--create-pch"};
  for (const std::string& option : all_options_of(program)) {
    if (std::ranges::any_of(conflicts,
                            [&](const char* name) { return option.starts_with(name); })) {
      obstacle_ = fmt::format("its headers are not known under {}", quote(option));
    }
  }
  if (obstacle_.empty() && mkdtemp(folder_.data()) == nullptr) {
    obstacle_ = fmt::format("NVRTC needs a folder in {} to name its headers", temporary_folder());
  }
}

NvrtcListing::~NvrtcListing() {
  std::error_code ignored;
  if (obstacle_.empty()) std::filesystem::remove_all(folder_, ignored);
}

std::string NvrtcListing::option() const {
  return obstacle_.empty() ? "-Xcudafe=--list=" + join_path(folder_, "listing") : "";
}

void NvrtcListing::add_to(Inputs& inputs, bool has_failed) const try {
  if (!obstacle_.empty()) throw Error(ErrorCode::io, "{}", obstacle_);
  const std::string path = join_path(folder_, "listing");
  std::set<std::string> headers;
  if (exists(path)) headers = headers_in_listing(read_file(path).view());
  // NVRTC reads one header of its own first and another last, so these show a whole listing.
  const auto ends = headers.erase("__nv_nvrtc_builtin_header.h") + headers.erase("__nv_name_map");
  if (ends != 2 && !has_failed) throw Error(ErrorCode::io, "NVRTC did not name its headers");
  std::erase_if(headers, [&](const std::string& name) {
    return program_.headers.contains(name) && !exists(name);
  });

  const std::vector<std::string> options = all_options_of(program_);
  std::vector<std::string> folders = values_of_option(options, {"-I", "--include-path"});
  folders.insert(folders.begin(), parent_of(program_.name));
  Inputs::Texts texts = {{program_.name, program_.source}};
  for (const auto& [name, text] : program_.headers) texts.emplace(name, text);
  inputs.add_headers({headers.begin(), headers.end()}, folders, texts);
  for (const std::string& name : values_of_option(options, {"-include", "--pre-include"})) {
    inputs.add_lookup(name);
  }
} catch (const std::exception& error) {
  inputs.mark_incomplete(error.what());
}

}  // namespace preheat::detail
