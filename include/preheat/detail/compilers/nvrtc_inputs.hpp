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

/// The raw listing that NVRTC's front end can write, which names each header as it is entered.
/// NVRTC has no documented way to tell that: its time trace fails on some of CUB's kernels.
class PREHEAT_API NvrtcListing {
 public:
  explicit NvrtcListing(const NvrtcProgram& program);
  NvrtcListing(const NvrtcListing&) = delete;
  NvrtcListing& operator=(const NvrtcListing&) = delete;
  ~NvrtcListing();

  /// The option that makes NVRTC write it. Empty if none can be had.
  std::string option() const;

  /// Adds the headers, or says that they are not known. A compile that failed may have stopped
  /// early.
  void add_to(Inputs& inputs, bool has_failed) const;

 private:
  const NvrtcProgram& program_;
  std::string folder_;
  std::string obstacle_;
};

}  // namespace detail
}  // namespace preheat
