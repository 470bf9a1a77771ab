#include <algorithm>
#include <filesystem>

#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/interop/tree_checksum.hpp>

namespace preheat::detail {

Checksum checksum_of_trees(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  // Each file's name below the given path's folder, and its whole path.
  std::vector<std::pair<std::string, std::string>> files;
  for (const std::string& path : paths) {
    const std::size_t start = path.rfind('/') + 1;
    if (fs::is_regular_file(path)) files.emplace_back(path.substr(start), path);
    if (!fs::is_directory(path)) continue;
    for (fs::recursive_directory_iterator at(path, fs::directory_options::follow_directory_symlink),
         end;
         at != end; ++at) {
      if (at->path().native().ends_with("/__pycache__")) at.disable_recursion_pending();
      if (at->is_regular_file()) files.emplace_back(at->path().native().substr(start), at->path());
    }
  }
  std::ranges::sort(files);
  return checksum_of(encode(parallel_filter_map(files, [](const auto& file) {
    const Bytes content = File::open(file.second, File::Access::read).contents();
    return std::optional(std::pair(file.first, checksum_of(content.view())));
  })));
}

}  // namespace preheat::detail
