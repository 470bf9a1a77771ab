#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/core/key_builder.hpp>

namespace example {

/// CUDA source, with every header that it needs besides the toolkit's.
struct CudaSource {
  std::string text{};
  std::map<std::string, std::string> headers{};  ///< By the name that `#include` gives.

  /// A file, and the files that it includes from beside it. The compiler is handed these copies,
  /// so a header cannot change without changing the key.
  static CudaSource read(const std::filesystem::path& path);
};

/// NVRTC, which needs no GPU. Link `example_cuda_compiler`, which exists where the toolkit does.
class CudaCompiler {
 public:
  /// The compute capability of this machine's GPU, or 90 if it has none.
  static int default_architecture();

  explicit CudaCompiler(int architecture = default_architecture(),
                        std::vector<std::string> flags = {"--std=c++20"});

  const std::string& version() const { return version_; }  ///< As in `NVRTC 13.0, build 5f0c…`.
  const std::string& target() const { return target_; }    ///< As in `sm_90`.
  const std::vector<std::string>& flags() const { return flags_; }

  /// A key with all that `compile(source)` depends on: the source and its headers, and the
  /// compiler's version, flags and target.
  preheat::Key key(std::string subject, const CudaSource& source) const;

  /// A cubin. Throws the compiler's messages if it fails.
  preheat::Bytes compile(const CudaSource& source) const;

 private:
  std::vector<std::string> flags_;
  std::string version_;
  std::string target_;
};

}  // namespace example
