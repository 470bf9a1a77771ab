#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/core/key_builder.hpp>
#include <preheat/store/inputs.hpp>

namespace example {

/// The system's C++ compiler, `c++`, as a JIT uses it. Link `example_cpp_compiler`.
class CppCompiler {
 public:
  /// Asks the compiler for its version and target. Throws if there is no compiler.
  explicit CppCompiler(std::vector<std::string> flags = {"-std=c++20", "-O2", "-march=native"});

  const std::string& version() const { return version_; }  ///< As in `c++ (Debian 12.2.0) 12.2.0`.
  const std::string& target() const { return target_; }    ///< As in `x86_64-linux-gnu`.
  const std::vector<std::string>& flags() const { return flags_; }

  /// A key with all that `compile(source)` depends on: the source, the compiler's version, flags
  /// and target, and this host's CPU and C library. `Inputs` covers its headers.
  preheat::Key key(std::string subject, std::string_view source) const;

  /// A shared object, for `preheat::SharedLibrary`. Throws the compiler's messages if it fails.
  preheat::Bytes compile(std::string_view source, preheat::Inputs& inputs) const;
  /// The same for a source that includes nothing. The system's headers are not even found.
  preheat::Bytes compile(std::string_view source) const;

 private:
  std::vector<std::string> flags_;
  std::string version_;
  std::string target_;
};

}  // namespace example
