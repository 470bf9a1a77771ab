#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <preheat/core/log.hpp>
#include <preheat/core/mutex.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/core/staged_file.hpp>
#include <preheat/interop/packed.hpp>
#include <preheat/interop/triton_group.hpp>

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

namespace detail {

/// The shortest of the lists, joined for a message.
inline std::string fewest_of(const std::vector<std::vector<std::string>>& lists) {
  const auto shortest = std::ranges::min_element(lists, {}, &std::vector<std::string>::size);
  return shortest == lists.end() ? "" : fmt::format("{}", fmt::join(*shortest, "; "));
}

/// Warns of what keeps the bundle from serving this host in full. Returns false if its native
/// code is all for other hosts. `setup` is called only if the bundle has Inductor's files.
inline bool check_fit(const Bundle& bundle, const HostClass& here,
                      const std::function<InductorSetup()>& setup) {
  auto classes = host_classes(bundle);
  classes.erase(std::string(any_host_id));
  if (classes.empty()) return true;

  std::vector<std::vector<std::string>> gaps;
  const auto own = classes.find(here.id());
  if (own == classes.end()) {
    for (const auto& [id, other] : classes) {
      if (other.host_class) gaps.push_back(differences(here, *other.host_class));
    }
    warn("{} was made for another kind of host, so its native code is not used: {}", bundle.name(),
         fewest_of(gaps));
    return false;
  }

  const InductorSetup ours = own->second.setups.empty() ? InductorSetup() : setup();
  for (const InductorSetup& theirs : own->second.setups) gaps.push_back(differences(ours, theirs));
  if (const std::string gap = fewest_of(gaps); !gap.empty()) {
    warn("{} was made under another setup, so some code may compile again: {}", bundle.name(), gap);
  }
  return true;
}

/// Calls `use(path, entry)` for each file, on all cores.
inline void for_each_file(const Bundle& bundle, const PackedFiles& files,
                          const std::function<void(const std::string&, const Entry&)>& use,
                          const Progress& progress = {}) {
  std::vector<const BundledArtifact*> rows;
  std::unordered_map<const BundledArtifact*, const std::string*> paths;
  for (const auto& [path, row] : files) {
    rows.push_back(row);
    paths.emplace(row, &path);
  }
  const auto use_row = [&](const BundledArtifact& row, const Entry& entry) {
    use(*paths.at(&row), entry);
  };
  bundle.for_each(std::move(rows), use_row, progress);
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
  for_each_file(bundle, files, write_or_keep, progress);
  parallel_for(groups.size(), [&](std::size_t i) { write(groups[i].first, groups[i].second); });

  FileTally tally;
  for (const auto& [path, row] : files) tally.add(row->size);
  return tally;
}

inline void require_packed_folder(const Bundle& bundle) {
  if (bundle.artifacts().empty() || !host_classes(bundle).empty()) return;
  throw Error(ErrorCode::wrong_format,
              "{} holds artifacts and no cache folder; use it with preheat load or preheat convert",
              bundle.name());
}

}  // namespace detail

/// Checks the bundle, and writes the files that serve this host into `folder`, with Triton's paths
/// rewritten. A warning names what stands in the way of the others.
///
/// Each file appears whole or not at all, and other files in the folder stay. No name in the
/// bundle, and no link that the folder holds, leads a write out of the folder.
inline Unpacked unpack(const Bundle& bundle, const std::filesystem::path& folder,
                       const UnpackOptions& options = {}) {
  using namespace detail;
  require_packed_folder(bundle);
  bundle.verify(options.progress);
  const PackedFiles files = files_for(bundle, options.host_class);
  const bool fits =
      check_fit(bundle, options.host_class, [] { return inductor_setup(whole_environment()); });
  if (!fits && files.empty()) return {.for_other_hosts = true};
  return {.files = write_files(bundle, files, folder, options.progress), .for_other_hosts = !fits};
}

}  // namespace preheat
