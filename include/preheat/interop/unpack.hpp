#pragma once

#include <filesystem>

#include <preheat/interop/file_writing.hpp>
#include <preheat/interop/host_fit.hpp>

namespace preheat {

struct UnpackOptions {
  HostClass host_class = HostClass::current();
  Progress progress{};
};

struct Unpacked {
  FileTally files{};
  /// Whether the bundle's native code is all for other hosts, and so stayed in it.
  bool for_other_hosts = false;
};

/// Checks the bundle, and writes the files that serve this host into `folder`, with Triton's paths
/// rewritten. A warning names what stands in the way of the others.
///
/// Each file appears whole or not at all, and other files in the folder stay. No name in the
/// bundle, and no link that the folder holds, leads a write out of the folder.
inline Unpacked unpack(const Bundle& bundle, const std::filesystem::path& folder,
                       const UnpackOptions& options = {}) {
  using namespace detail;
  require_packed_folder(bundle);
  bundle.verify(step_of(options.progress, 0, 2));
  const PackedFiles files = files_for(bundle, options.host_class);
  const bool fits =
      check_fit(bundle, options.host_class, [] { return inductor_setup(whole_environment()); });
  if (!fits && files.empty()) return {.for_other_hosts = true};
  return {.files = write_files(bundle, files, folder, step_of(options.progress, 1, 2)),
          .for_other_hosts = !fits};
}

}  // namespace preheat
