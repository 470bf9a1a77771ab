#pragma once

#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <nvrtc.h>

#include <preheat/claim.hpp>
#include <preheat/compilers/nvrtc_program.hpp>

namespace preheat::detail {

/// One run of NVRTC, with no cache.
class NvrtcCompilation {
 public:
  /// `extra_option` may be empty.
  NvrtcCompilation(const NvrtcProgram& program, const std::string& extra_option)
      : program_(program) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : program.headers) {
      names.push_back(name.c_str());
      texts.push_back(text.c_str());
    }
    nvrtcProgram created = nullptr;
    check(nvrtcCreateProgram(&created, program.source.c_str(), program.name.c_str(),
                             static_cast<int>(names.size()), texts.data(), names.data()));
    handle_.reset(created);
    for (const std::string& expression : program.name_expressions) {
      check(nvrtcAddNameExpression(created, expression.c_str()));
    }

    std::vector<const char*> options;
    options.reserve(program.options.size() + 1);
    for (const std::string& option : program.options) options.push_back(option.c_str());
    if (!extra_option.empty()) options.push_back(extra_option.c_str());
    status_ = nvrtcCompileProgram(created, static_cast<int>(options.size()), options.data());
  }

  /// False if it stopped for another reason than the source, such as a full disk for its listing.
  bool has_run() const {
    return status_ == NVRTC_SUCCESS ||
           (status_ == NVRTC_ERROR_COMPILATION && log().find("listing file") == std::string::npos);
  }
  bool has_failed() const { return status_ != NVRTC_SUCCESS; }

  /// Throws a `CompileError` if it has failed.
  NvrtcResult result() const {
    if (has_failed()) {
      throw CompileError(fmt::format("{}:\n{}", nvrtcGetErrorString(status_), log()));
    }
    NvrtcResult result{.log = log()};
    const auto take = [&](NvrtcResult::Kind kind, auto get_size, auto get) {
      if (!result.code.empty()) return;
      result.kind = kind;
      result.code = fetch(get_size, get);
    };
    take(NvrtcResult::Kind::cubin, nvrtcGetCUBINSize, nvrtcGetCUBIN);
    take(NvrtcResult::Kind::lto_ir, nvrtcGetLTOIRSize, nvrtcGetLTOIR);
    take(NvrtcResult::Kind::optix_ir, nvrtcGetOptiXIRSize, nvrtcGetOptiXIR);
    take(NvrtcResult::Kind::ptx, nvrtcGetPTXSize, nvrtcGetPTX);
    for (const std::string& expression : program_.name_expressions) {
      const char* lowered = nullptr;
      check(nvrtcGetLoweredName(handle_.get(), expression.c_str(), &lowered));
      result.lowered_names[expression] = lowered;
    }
    return result;
  }

 private:
  struct Destroy {
    void operator()(nvrtcProgram handle) const { nvrtcDestroyProgram(&handle); }
  };

  static void check(nvrtcResult status) {
    if (status == NVRTC_SUCCESS) return;
    throw Error(ErrorCode::invalid_argument, "NVRTC refuses: {}", nvrtcGetErrorString(status));
  }

  std::string log() const { return fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog).data(); }

  Bytes fetch(nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
              nvrtcResult (*get)(nvrtcProgram, char*)) const {
    std::size_t size = 0;
    check(get_size(handle_.get(), &size));
    if (size == 0) return {};
    return Bytes::create(size, [&](std::span<char> out) { check(get(handle_.get(), out.data())); });
  }

  const NvrtcProgram& program_;
  std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, Destroy> handle_;
  nvrtcResult status_;
};

}  // namespace preheat::detail
