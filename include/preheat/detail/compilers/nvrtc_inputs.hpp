#pragma once

#include <string>

#include <preheat/core/api.hpp>
#include <preheat/core/key_builder.hpp>
#include <preheat/store/inputs.hpp>

// The part of the NVRTC adapter that needs no NVRTC, and so is compiled once.

namespace preheat {

struct NvrtcProgram;

namespace detail {

/// The key of all that is known before the compile.
PREHEAT_API Key nvrtc_key(const NvrtcProgram& program, const std::string& version,
                          const Digest& build);

/// A compile's time trace, which is the one place where NVRTC names the headers that it reads.
class PREHEAT_API NvrtcTrace {
 public:
  explicit NvrtcTrace(const NvrtcProgram& program);
  NvrtcTrace(const NvrtcTrace&) = delete;
  NvrtcTrace& operator=(const NvrtcTrace&) = delete;
  ~NvrtcTrace();

  /// The option that makes NVRTC write it. Empty if no trace can be had.
  std::string option() const;

  /// Adds the headers, or says that they are not known. A compile that failed may leave no trace.
  void add_to(Inputs& inputs, bool has_failed) const;

 private:
  const NvrtcProgram& program_;
  std::string folder_;
  std::string obstacle_;
};

}  // namespace detail
}  // namespace preheat
