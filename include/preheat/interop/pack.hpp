#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/folder.hpp>
#include <preheat/interop/tool_folder.hpp>

namespace preheat {

struct PackOptions {
  /// The class that the folder's native code was built for. With none, every file serves any host.
  std::optional<HostClass> host_class = HostClass::current();
  SaveOptions save{};
};

/// Writes a tool's cache folder as a bundle, which appears whole or not at all.
///
/// Locks, temporary files and links are left out. Inductor's files, and a folder with shared
/// objects, are filed under the host class. Throws an `Error` if a file holds a secret.
inline FileTally pack(const std::filesystem::path& folder, const std::filesystem::path& bundle,
                      const PackOptions& options = {}) {
  using namespace detail;
  const auto status = status_of(folder, Links::follow);
  if (!status) throw Error(ErrorCode::not_found, "there is no folder {}", folder.string());
  if (status->kind != FileStatus::Kind::folder) {
    throw Error(ErrorCode::invalid_argument, "{} is not a folder", folder.string());
  }

  const ToolFolder cache(folder);
  std::error_code unrelated;
  const std::string output = std::filesystem::relative(absolute(bundle), folder, unrelated);
  std::vector<const ToolFile*> files;
  for (const ToolFile& file : cache.files()) {
    if (file.path != output) files.push_back(&file);
  }
  const auto items =
      cache.items(files, options.host_class, [] { return inductor_setup(whole_environment()); });

  CacheInfo info = save_bundle(bundle, items, options.save);
  const auto& packed = info.artifacts[packed_file_type];
  return {.count = packed.size(), .size = CacheInfo::size_of(packed)};
}

}  // namespace preheat
