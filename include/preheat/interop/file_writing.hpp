#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <preheat/core/folder.hpp>
#include <preheat/core/mutex.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/core/staged_file.hpp>
#include <preheat/interop/file_names.hpp>
#include <preheat/interop/packed.hpp>
#include <preheat/interop/triton_group.hpp>

// Taking packed files out of a bundle.

namespace preheat::detail {

/// Calls `use(path, entry)` for each file, on all cores. A very large one passes through `scratch`.
inline void for_each_file(const Bundle& bundle, const PackedFiles& files,
                          const std::function<void(const std::string&, const Entry&)>& use,
                          const Progress& progress, const std::string& scratch) {
  std::vector<const BundledArtifact*> rows;
  std::unordered_map<const BundledArtifact*, const std::string*> paths;
  for (const auto& [path, row] : files) {
    rows.push_back(row);
    paths.emplace(row, &path);
  }
  const auto use_row = [&](const BundledArtifact& row, const Entry& entry) {
    use(*paths.at(&row), entry);
  };
  bundle.for_each(std::move(rows), use_row, progress, scratch);
}

/// Creates the folders that the files need. Throws if a link or a file stands in the place of one.
inline void make_folders_for(const PackedFiles& files, const std::string& root) {
  std::set<std::string_view> folders;
  for (const auto& [path, row] : files) {
    for (auto slash = path.find('/'); slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
      folders.emplace(path.data(), slash);
    }
  }
  make_folders(root);
  // In this order, a folder is checked before those in it.
  for (const std::string_view folder : folders) {
    const std::string place = fmt::format("{}/{}", root, folder);
    const auto status = status_of(place, Links::refuse);
    if (!status) {
      make_folders(place);
    } else if (status->kind != FileStatus::Kind::folder) {
      throw Error(ErrorCode::invalid_argument, "{} is a {} where a folder must go; remove it",
                  quote_if_needed(place), status->kind == FileStatus::Kind::link ? "link" : "file");
    }
  }
}

inline FileTally write_files(const Bundle& bundle, const PackedFiles& files,
                             const std::filesystem::path& folder, const Progress& progress) {
  make_folders_for(files, folder);
  const std::string root = std::filesystem::canonical(folder);
  const auto write = [&](const std::string& path, const Entry& entry) {
    const std::string place = fmt::format("{}/{}", root, path);
    const std::string parent = parent_of(place);
    const Bytes content =
        is_triton_group(path) ? relocate_triton_group(entry.content, parent + "/") : entry.content;
    StagedFile staged(parent, entry.metadata.view() == executable_mark ? 0777 : 0666);
    staged.file().write(content.view());
    staged.commit(place);
  };

  // Triton fails on a group whose files are not all there, so the groups go last.
  Mutex mutex;
  std::vector<std::pair<std::string, Entry>> groups;
  const auto write_or_keep = [&](const std::string& path, Entry entry) {
    if (!is_triton_group(path)) {
      write(path, entry);
      return;
    }
    entry.content = Bytes::copy_of(entry.content.view());  // Lets go of the block that it is in.
    const std::scoped_lock lock(mutex);
    groups.emplace_back(path, std::move(entry));
  };
  for_each_file(bundle, files, write_or_keep, progress, root);
  parallel_for(groups.size(), [&](std::size_t i) { write(groups[i].first, groups[i].second); });

  FileTally tally;
  for (const auto& [path, row] : files) tally.add(row->size);
  return tally;
}

}  // namespace preheat::detail
