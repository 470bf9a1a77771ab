#include "support/cuda_compiler.hpp"

#include <dlfcn.h>

#include <memory>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include <cuda.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <preheat/core/device.hpp>
#include <preheat/core/file.hpp>

namespace example {
namespace {

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(result));
}

// NVRTC reports no patch level, so the checksum of its library tells such releases apart.
std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  Dl_info library{};
  dladdr(nvrtcGetErrorString(NVRTC_SUCCESS), &library);
  const preheat::Checksum build =
      preheat::checksum_of(preheat::read_file(library.dli_fname).view());
  return fmt::format("NVRTC {}.{}, build {:.16}", major, minor, build.hex());
}

std::string log_of(nvrtcProgram program) {
  std::size_t size = 0;
  check(nvrtcGetProgramLogSize(program, &size));
  std::vector<char> log(size + 1);
  check(nvrtcGetProgramLog(program, log.data()));
  return log.data();
}

/// A file's text, as NVRTC must have it: it would refuse a byte-order mark, stop at a NUL without a
/// word, and let a comment run on past a lone carriage return.
std::string read_text(const std::filesystem::path& path) {
  std::string text(preheat::read_file(path).view());
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error(path.string() + " holds a NUL byte; save it as UTF-8 text");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

/// Whatever stands in quotes or angle brackets after the word `include`. Too many do no harm.
std::set<std::string> included_names(std::string_view text) {
  constexpr std::string_view word = "include";
  std::set<std::string> names;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    const std::size_t start = line.find_first_of("\"<") + 1;
    if (start != 0) names.emplace(line.substr(start, line.find_first_of("\">", start) - start));
  }
  return names;
}

void add_headers(CudaSource& source, std::string_view text, const std::filesystem::path& folder) {
  for (const std::string& name : included_names(text)) {
    const std::filesystem::path path = folder / name;
    if (std::error_code ignored; !is_regular_file(path, ignored)) continue;
    const std::string header = read_text(path);
    const auto [known, is_first] = source.headers.emplace(name, header);
    if (is_first) {
      add_headers(source, header, path.parent_path());
    } else if (known->second != header) {
      throw std::runtime_error(fmt::format("two headers are included as {}; rename one", name));
    }
  }
}

}  // namespace

CudaSource CudaSource::read(const std::filesystem::path& path) {
  CudaSource source{read_text(path)};
  add_headers(source, source.text, path.parent_path());
  return source;
}

int CudaCompiler::default_architecture() {
  const preheat::Device& device = preheat::Device::current();
  return device.is_gpu() ? device.compute_capability : 90;
}

CudaCompiler::CudaCompiler(int architecture, std::vector<std::string> flags)
    : flags_(std::move(flags)),
      version_(nvrtc_version()),
      target_(fmt::format("sm_{}", architecture)) {}

preheat::Key CudaCompiler::key(std::string subject, const CudaSource& source) const {
  return preheat::KeyBuilder(std::move(subject))
      .add("source", source.text)
      .add("headers", source.headers)
      .add_shown("toolkit_headers", CUDA_VERSION)
      .add_shown("compiler", version_)
      .add_shown("flags", flags_, fmt::format("{}", fmt::join(flags_, " ")))
      .add_shown("target", target_)
      .build();
}

preheat::Bytes CudaCompiler::compile(const CudaSource& source) const {
  std::vector<const char*> names;
  std::vector<const char*> headers;
  for (const auto& [name, text] : source.headers) {
    names.push_back(name.c_str());
    headers.push_back(text.c_str());
  }
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.text.c_str(), "kernel.cu",
                           static_cast<int>(names.size()), headers.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);

  const std::string architecture = "--gpu-architecture=" + target_;
  std::vector<const char*> options = {architecture.c_str(), "--no-source-include",
                                      "-I" TOOLKIT_HEADERS, "-I" TOOLKIT_HEADERS "/cccl"};
  for (const std::string& flag : flags_) options.push_back(flag.c_str());
  const auto result =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (result != NVRTC_SUCCESS) {
    throw std::runtime_error(fmt::format("{}:\n{}", nvrtcGetErrorString(result), log_of(program)));
  }

  std::size_t size = 0;
  check(nvrtcGetCUBINSize(program, &size));
  return preheat::Bytes::create(
      size, [&](std::span<char> cubin) { check(nvrtcGetCUBIN(program, cubin.data())); });
}

}  // namespace example
