#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include <preheat/core/folder.hpp>
#include <preheat/core/staged_file.hpp>

#include "system_call.hpp"

namespace preheat {
namespace detail {
namespace {

std::string fresh_staged_path(const std::string& folder) {
  std::random_device random;
  return fmt::format("{}/{}{:08x}{:08x}", folder, StagedFile::name_prefix, random(), random());
}

const bool has_proc = access("/proc/self/fd", F_OK) == 0;

/// Linking a descriptor itself takes Linux 6.10 or a privilege. Otherwise /proc names it.
bool link_descriptor(const File& file, const std::string& path) {
  return system_call("link", [&] {
           const int direct = linkat(file.descriptor(), "", AT_FDCWD, path.c_str(), AT_EMPTY_PATH);
           if (direct == 0 || errno == EEXIST) return direct;
           const std::string source = fmt::format("/proc/self/fd/{}", file.descriptor());
           return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
         }) == 0;
}

/// A network file system reports a failed write only when a descriptor is closed.
void flush_to_server(const File& file) {
  const int copy = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy == -1 || close(copy) != 0) throw_errno("write", file.path());
}

}  // namespace

StagedFile::StagedFile(std::string folder, std::uint32_t permissions) : folder_(std::move(folder)) {
  const auto create = [&](std::string_view operation, const std::string& path, int flags) {
    return system_call(operation,
                       [&] { return open(path.c_str(), flags | O_RDWR | O_CLOEXEC, permissions); });
  };
  int descriptor = has_proc ? create("tmpfile", folder_, O_TMPFILE) : -1;
  std::string path;
  if (descriptor == -1) {
    path = fresh_staged_path(folder_);
    descriptor = create("open", path, O_CREAT | O_EXCL);
    if (descriptor == -1) throw_errno("write in", folder_);
  }
  file_ = File(descriptor, "a file in " + folder_);
  name_.path = std::move(path);
  // The lock tells a sweeper that this writer lives.
  if (!name_.path.empty()) file_.try_lock(0);
  if ((permissions & S_IWGRP) != 0) share_with_group(file_, folder_);
}

StagedFile::Name::~Name() {
  if (!path.empty()) unlink(path.c_str());
}

void StagedFile::commit(const std::string& path) {
  if (name_.path.empty()) {
    if (link_descriptor(file_, path)) return;
    if (errno != EEXIST) throw_errno("create", path);
    // Only a rename replaces a file in one step.
    file_.try_lock(0);
    name_.path = fresh_staged_path(folder_);
    if (!link_descriptor(file_, name_.path)) throw_errno("replace", path);
  } else {
    flush_to_server(file_);
  }
  if (system_call("rename", [&] { return rename(name_.path.c_str(), path.c_str()); }) != 0) {
    throw_errno("replace", path);
  }
  name_.path.clear();
}

std::string resolve_output(const std::string& path) {
  // This also refuses a circle of links, and a link that the system forbids us to follow.
  const auto status = status_of(path, Links::follow);
  if (status && (status->kind != FileStatus::Kind::file || status->links == 0)) {
    throw Error(ErrorCode::invalid_argument, "cannot write {}: it is not a regular file", path);
  }
  std::filesystem::path target = path;
  while (true) {
    std::error_code no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(target, no_link);
    if (no_link) return target;
    target = target.parent_path() / next;
  }
}

OutputFile::OutputFile(const std::string& path)
    : path_(resolve_output(path)), staged_(parent_of(path_)) {
  if (const auto replaced = status_of(path_, Links::follow)) {
    file().set_permissions(replaced->permissions & ACCESSPERMS);
  }
}

void sweep_staged_files(const std::string& folder) {
  using namespace std::chrono_literals;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(StagedFile::name_prefix)) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto file = File::open_if_present(path, File::Access::read_quietly);
    if (!file) continue;
    // A writer locks its file before the first byte. Where that tells nothing, only age does.
    const FileStatus status = file->status();
    const bool is_old = std::chrono::system_clock::now() - status.modified > 1h;
    const std::optional<bool> locked = file->is_locked(0);
    const bool dead = locked ? !*locked && (status.size > 0 || is_old) : is_old;
    if (dead && status.kind == FileStatus::Kind::file) remove_file(path);
  }
}

}  // namespace detail

void write_file(const std::string& path, std::string_view content) {
  detail::OutputFile output(path);
  output.file().write(content);
  output.commit();
}

}  // namespace preheat
