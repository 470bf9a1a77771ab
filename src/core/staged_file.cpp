#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/core/url_text.hpp>

#include "system_call.hpp"

namespace preheat {
namespace detail {
namespace {

/// How the names start of the staged files whose writers' locks can be seen from here.
std::string local_prefix_in(const std::string& folder) {
  return fmt::format("{}{}-", StagedFile::name_prefix, lock_domain_of(folder));
}

std::string fresh_staged_path(const std::string& folder) {
  std::random_device random;
  return fmt::format("{}/{}{:08x}{:08x}", folder, local_prefix_in(folder), random(), random());
}

/// By this host's clock and by the file system's too, since either may be wrong.
bool is_long_idle(const FileStatus& file, const std::string& folder) {
  constexpr std::chrono::hours long_time(1);
  if (std::chrono::system_clock::now() - file.modified < long_time) return false;
  try {
    return StagedFile(folder, 0600).file().status().modified - file.modified >= long_time;
  } catch (const NoSpace&) {
    return true;
  }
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

void refuse_dash(const std::string& path) {
  if (path != "-") return;
  throw Error(ErrorCode::invalid_argument,
              "this output cannot go to stdout; name a file, or write ./- for one that is named -");
}

std::string resolve_output(const std::string& path) {
  refuse_dash(path);
  refuse_url("write", path);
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
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(StagedFile::name_prefix)) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto file = File::open_if_present(path, File::Access::read_quietly);
    if (!file) continue;
    const FileStatus status = file->status();
    const std::optional<bool> locked = file->is_locked(0);
    if (status.kind != FileStatus::Kind::file || locked == true) continue;
    // A writer locks its file before the first byte, but another host may not see that lock.
    const bool lock_tells = locked && status.size > 0 && name.starts_with(local_prefix_in(folder));
    if (lock_tells || is_long_idle(status, folder)) remove_file(path);
  }
}

}  // namespace detail

void write_file(const std::string& path, std::string_view content) {
  detail::OutputFile output(path);
  output.file().write(content);
  output.commit();
}

}  // namespace preheat
