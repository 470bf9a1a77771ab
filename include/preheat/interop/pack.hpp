#pragma once

#include <filesystem>
#include <optional>

#include <preheat/bundle/writer.hpp>
#include <preheat/core/api.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/interop/packed.hpp>

namespace preheat {

struct PackOptions {
  /// The class that the folder's native code was built for. With none, every file serves any host.
  std::optional<HostClass> host_class = HostClass::current();
  SaveOptions save{};
};

/// Writes a tool's cache folder as a bundle, which appears whole or not at all.
///
/// Locks, temporary files, links and torn units are left out. Whatever is not known to be portable
/// is filed under the host class. Throws an `Error` if a file holds a secret, or if an empty bundle
/// would replace a file and `save.force` is not set.
PREHEAT_API FileTally pack(const std::filesystem::path& folder, const std::filesystem::path& bundle,
                           const PackOptions& options = {});

}  // namespace preheat
