#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <unordered_map>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/interop/staging.hpp>

#include "../core/system_call.hpp"

namespace preheat::detail {
namespace {

[[noreturn]] void refuse_obstacle(const std::string& path) {
  if (errno != ENOTDIR && errno != ELOOP) throw_errno("create", path);
  throw Error(ErrorCode::invalid_argument,
              "{} is a link or a file where a folder must go; remove it", quote_if_needed(path));
}

File open_subfolder(const File& parent, const std::string& name) {
  const std::string path = join_path(parent.path(), name);
  const int descriptor = system_call("open", [&] {
    return openat(parent.descriptor(), name.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  });
  if (descriptor == -1) refuse_obstacle(path);
  return {descriptor, path};
}

void make_subfolder(const File& parent, const std::string& name, mode_t permissions) {
  if (system_call("mkdir",
                  [&] { return mkdirat(parent.descriptor(), name.c_str(), permissions); }) != 0) {
    throw_errno("create", join_path(parent.path(), name));
  }
}

}  // namespace

Staging::Remover::~Remover() {
  std::error_code left_for_the_next;
  std::filesystem::remove_all(path, left_for_the_next);
}

Staging::Staging(const File& folder, const Bundle& bundle, const std::vector<Placement>& placements,
                 const Progress& progress)
    : folder_(folder),
      canonical_path_(std::filesystem::canonical(folder.path())),
      group_permissions_((~folder.status().permissions & (S_ISGID | S_IWGRP)) == 0 ? S_IRWXG : 0),
      remover_{join_path(folder.path(), ".preheat-unpacking-" + machine_id())},
      units_(placements.size()) {
  std::filesystem::remove_all(remover_.path);
  const std::string name(last_part_of(remover_.path));
  make_subfolder(folder, name, S_IRWXU);
  aside_ = open_subfolder(folder, name);

  std::vector<const BundledArtifact*> rows;
  std::unordered_map<const BundledArtifact*, std::pair<std::size_t, std::size_t>> places;
  for (std::size_t i = placements.size(); i-- > 0;) {
    const PackedUnit& unit = *placements[i].unit;
    const Tool& tool = tool_named(unit.tool);
    units_[i] = {unit.name, std::vector<UnitFile>(unit.files.size())};
    for (std::size_t n = 0; n < unit.files.size(); ++n) {
      const std::string path = placements[i].prefix + unit.files[n].path;
      Tree* tree = &tree_;
      std::size_t start = 0;
      for (std::size_t end = 0; (end = path.find('/', start)) != std::string::npos;
           start = end + 1) {
        tree = &tree->folders[path.substr(start, end - start)];
      }
      if (!tree->files.emplace(path.substr(start), tool.is_head(path)).second) continue;
      rows.push_back(unit.files[n].row);
      places[rows.back()] = {i, n};
    }
  }
  make_subfolders();
  const auto write_row = [&](const BundledArtifact& row, const Entry& entry) {
    const auto [i, n] = places.at(&row);
    units_[i].files[n] = write(placements[i], placements[i].unit->files[n], entry.content);
  };
  bundle.for_each(std::move(rows), write_row, progress, remover_.path);
}

void Staging::make_subfolders() const {
  std::vector<std::pair<std::string, const Tree*>> level = {{".", &tree_}};
  while (!level.empty()) {
    decltype(level) below;
    for (const auto& [path, tree] : level) {
      for (const auto& [name, subtree] : tree->folders)
        below.emplace_back(join_path(path, name), &subtree);
    }
    level = std::move(below);
    parallel_for(level.size(), [&](std::size_t i) {
      make_subfolder(aside_, level[i].first, ACCESSPERMS);
      if (group_permissions_ == 0) return;
      const File made = open_subfolder(aside_, level[i].first);
      made.set_permissions(made.status().permissions | group_permissions_);
    });
  }
}

UnitFile Staging::write(const Placement& placement, const PackedFile& file,
                        const Bytes& content) const {
  const std::string path = placement.prefix + file.path;
  const std::string place = join_path(canonical_path_, path);
  const mode_t permissions = file.executable ? ACCESSPERMS : DEFFILEMODE;
  const int descriptor = system_call("open", [&] {
    return openat(aside_.descriptor(), path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  permissions);
  });
  if (descriptor == -1) throw_errno("create", place);
  const File written(descriptor, place);

  const Tool& tool = tool_named(placement.unit->tool);
  const bool has_paths = tool.relocate != nullptr && tool.is_head(path);
  written.write((has_paths ? tool.relocate(content, parent_of(place) + "/") : content).view());
  if (file.modified.count() != 0) written.touch(Time(file.modified));
  const FileStatus status = written.status();
  if (group_permissions_ != 0)
    written.set_permissions(status.permissions | (permissions & group_permissions_));
  return {file.path, status.size, status.modified.time_since_epoch(), file.executable};
}

void Staging::commit() const { move(tree_, "", folder_); }

void Staging::move(const Tree& tree, const std::string& prefix, const File& target) const {
  const auto rename = [&](const std::string& name) {
    return system_call("rename", [&] {
             return renameat(aside_.descriptor(), (prefix + name).c_str(), target.descriptor(),
                             name.c_str());
           }) == 0;
  };
  for (const auto& [name, subtree] : tree.folders) {
    if (rename(name)) continue;
    // File systems differ in how they refuse to replace a folder, so any failure leads inside it.
    const int cause = errno;
    if (!exists(join_path(target.path(), name)) && cause != ENOTDIR) {
      errno = cause;
      throw_errno("create", join_path(target.path(), name));
    }
    move(subtree, prefix + name + "/", open_subfolder(target, name));
  }
  for (const auto& [name, is_head] : tree.files) {
    // An old head must never lead to new files.
    if (is_head) unlinkat(target.descriptor(), name.c_str(), 0);
  }
  for (const bool heads : {false, true}) {
    for (const auto& [name, is_head] : tree.files) {
      if (is_head == heads && !rename(name)) throw_errno("replace", join_path(target.path(), name));
    }
  }
}

}  // namespace preheat::detail
