#pragma once

#include <filesystem>
#include <string>
#include <vector>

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
  const std::string class_id = options.host_class ? options.host_class->id() : "";

  std::vector<BundleItem> items;
  bool uses_class = false;
  for (const ToolFile& file : cache.files()) {
    if (file.path == output) continue;
    const bool is_bound = options.host_class && file.depends_on_host;
    items.push_back(cache.item(file, is_bound ? class_id : any_host_id));
    uses_class |= is_bound;
  }
  if (uses_class) {
    const auto setup =
        cache.has_inductor_files() ? inductor_setup(whole_environment()) : InductorSetup();
    items.push_back(host_item(*options.host_class, setup));
  }

  CacheInfo info = save_bundle(bundle, items, options.save);
  const auto& packed = info.artifacts[packed_file_type];
  return {.count = packed.size(), .size = CacheInfo::size_of(packed)};
}

}  // namespace preheat
