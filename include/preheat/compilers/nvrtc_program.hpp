#pragma once

#include <map>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>

namespace preheat {

/// What NVRTC compiles.
struct NvrtcProgram {
  std::string source{};
  /// As NVRTC takes them. Headers on disk are found through `-I`.
  std::vector<std::string> options{};
  /// The source's name in messages. Its folder is searched for quoted includes.
  std::string name = "kernel.cu";
  /// Headers in memory, by the name that `#include` gives.
  std::map<std::string, std::string> headers{};
  /// Kernels and variables whose lowered names are wanted, as in `reduce<float, 256>`.
  std::vector<std::string> name_expressions{};
};

struct NvrtcResult {
  enum class Kind { cubin, ptx, lto_ir, optix_ir };

  /// The options decide: `-arch=sm_90` gives a cubin, and `-arch=compute_90` gives PTX.
  Kind kind = Kind::cubin;
  Bytes code{};  ///< PTX ends with a NUL, as the driver needs.
  std::string log{};
  std::map<std::string, std::string> lowered_names{};  ///< By expression.
  bool was_cached = false;
};

}  // namespace preheat
