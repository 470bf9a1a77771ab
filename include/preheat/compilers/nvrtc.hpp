#pragma once

#include <optional>

#include <nvrtc.h>

#include <preheat/artifact_manager.hpp>
#include <preheat/compilers/nvrtc_program.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/shared_library.hpp>
#include <preheat/detail/compilers/nvrtc_compilation.hpp>
#include <preheat/detail/compilers/nvrtc_inputs.hpp>

namespace preheat {

/// Compiles the program with NVRTC, unless the result is cached. Link `CUDA::nvrtc`.
///
/// The key covers the program and this very build of NVRTC, and a hit needs each header that the
/// compile read to be unchanged. Throws a `CompileError` with NVRTC's log if the program does not
/// compile. A hit that `accept` refuses is compiled again. With precompiled headers, the headers
/// can't be known: nothing is stored, and a warning says so.
inline NvrtcResult compile_nvrtc(const NvrtcProgram& program,
                                 ArtifactManager& manager = ArtifactManager::global(),
                                 const ArtifactManager::Accept& accept = {}) {
  using detail::NvrtcCompilation;
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  // The text lies inside the library, where a function's address may be a stub in the program.
  const Digest build = digest_of_library(nvrtcGetErrorString(NVRTC_SUCCESS));
  const Key key = detail::nvrtc_key(program, fmt::format("NVRTC {}.{}", major, minor), build);

  NvrtcResult result{.was_cached = true};
  const auto compile = [&](Inputs& inputs) {
    result.was_cached = false;
    const detail::NvrtcListing listing(program);
    std::optional<NvrtcCompilation> compilation(std::in_place, program, listing.option());
    if (!compilation->has_run() && !listing.option().empty()) compilation.emplace(program, "");
    listing.add_to(inputs, compilation->has_failed());
    const NvrtcResult made = compilation->result();
    return Entry{key, made.code, encode(made.kind, made.log, made.lowered_names)};
  };
  const Entry entry = manager.get_or_compile_entry(
      ArtifactType::inductor, key, compile,
      [&](const Entry& hit) { return !accept || accept(hit.content); });
  InArchive(entry.metadata) >> result.kind >> result.log >> result.lowered_names;
  result.code = entry.content;
  return result;
}

}  // namespace preheat
