#include <unistd.h>

#include <filesystem>
#include <optional>

#include <preheat/core/file.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/core/process.hpp>
#include <preheat/interop/setup.hpp>

namespace preheat::detail {
namespace {

std::string value_or(const Variables& variables, const char* name, const std::string& otherwise) {
  const auto found = variables.find(name);
  return found == variables.end() || found->second.empty() ? otherwise : found->second;
}

std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const Variables& variables) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder :
       split_list(is_path ? "." : value_or(variables, "PATH", ""), ':')) {
    auto path = std::filesystem::path(folder) / name;
    if (access(path.c_str(), R_OK | X_OK) == 0 && is_regular_file(path)) return path;
  }
  return std::nullopt;
}

std::string first_line_of(const Bytes& text) {
  return std::string(text.view().substr(0, text.view().find('\n')));
}

std::string compiler_version(const Variables& variables) {
  const auto compiler = find_program(value_or(variables, "CXX", "g++"), variables);
  if (!compiler) return "missing";
  const ProcessOptions quietly{
      .environment = {{"LC_ALL", "C"}}, .capture_stdout = true, .pass_signals = false};
  return first_line_of(run_process({compiler->string(), "--version"}, quietly).output);
}

std::optional<std::string> python_prefix(const std::string& program, const Variables& variables) {
  auto path = find_program(program, variables);
  const auto is_python = [&] { return path->filename().string().starts_with("python"); };
  if (path && !is_python()) {
    // A launcher such as torchrun names its Python in its first line.
    const std::string line = first_line_of(File::open(*path, File::Access::read).read_at(0, 256));
    if (!line.starts_with("#!/")) return std::nullopt;
    path = line.substr(2, line.find(' ') - 2);
  }
  if (!path || !is_python()) return std::nullopt;
  // The program itself is not resolved: a virtual environment's is a link to another's.
  return weakly_canonical(path->parent_path()).parent_path();
}

}  // namespace

InductorSetup inductor_setup(const Variables& environment, const std::string& program) {
  const std::string threads =
      value_or(environment, "OMP_NUM_THREADS", std::to_string(core_count()));
  InductorSetup setup = {
      {"the thread count (OMP_NUM_THREADS)", threads},
      {"the compiler", compiler_version(environment)},
      {precompile_headers_variable, value_or(environment, precompile_headers_variable, "1")}};
  if (const auto prefix = python_prefix(program, environment)) setup["Python's prefix"] = *prefix;
  return setup;
}

}  // namespace preheat::detail
