#pragma once

#include <filesystem>

#include <preheat/core/api.hpp>
#include <preheat/interop/packed.hpp>

namespace preheat {

struct UnpackOptions {
  HostClass host_class = HostClass::current();
  Progress progress{};
};

struct Unpacked {
  FileTally files{};
  /// Whether some tool's native code is all for other hosts, and so stayed in the bundle.
  bool for_other_hosts = false;
};

/// Checks the bundle, and writes the units that serve this host into `folder`, with Triton's paths
/// rewritten. A warning names what stands in the way of the others, or of a hit.
///
/// Each unit takes the place of any that has its name, and other files in the folder stay. No name
/// in the bundle, and no link in the folder, leads a write out of the folder.
PREHEAT_API Unpacked unpack(const Bundle& bundle, const std::filesystem::path& folder,
                            const UnpackOptions& options = {});

}  // namespace preheat
