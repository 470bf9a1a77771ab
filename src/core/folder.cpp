#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <random>
#include <utility>

#include <preheat/core/config.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/made_once.hpp>

#include "system_call.hpp"

namespace preheat::detail {
namespace {

/// Tells this run of this kernel from others. The host's name parts clones of one running machine.
std::string name_this_boot() {
  std::array<char, 64> boot{};
  const File file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC), {});
  if (read(file.descriptor(), boot.data(), boot.size() - 1) <= 0) {
    return std::to_string(std::random_device()());
  }
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return std::string(boot.data()) + host.data();
}

}  // namespace

std::optional<FileStatus> status_of(const std::string& path, Links links) {
  struct stat raw{};
  const int flags = links == Links::follow ? 0 : AT_SYMLINK_NOFOLLOW;
  if (system_call("stat", [&] { return fstatat(AT_FDCWD, path.c_str(), &raw, flags); }) == 0) {
    return to_status(raw);
  }
  if (errno_says_absent()) return std::nullopt;
  throw_errno("examine", path);
}

bool exists(const std::string& path) {
  return system_call("stat", [&] { return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS); }) ==
         0;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::unique_ptr<DIR, int (*)(DIR*)> folder(nullptr, closedir);
  system_call("opendir", [&] {
    folder.reset(opendir(path.c_str()));
    return folder ? 0 : -1;
  });
  if (!folder && errno_says_absent()) return {};
  if (!folder) throw_errno("list", path);

  std::vector<std::pair<ino_t, std::string>> found;
  errno = 0;
  for (const dirent* entry = nullptr; (entry = readdir(folder.get())) != nullptr; errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") found.emplace_back(entry->d_ino, name);
  }
  if (errno != 0) throw_errno("list", path);

  std::ranges::sort(found);
  std::vector<std::string> names;
  names.reserve(found.size());
  for (auto& [inode, name] : found) names.push_back(std::move(name));
  return names;
}

bool remove_file(const std::string& path) {
  if (system_call("unlink", [&] { return unlink(path.c_str()); }) == 0) return true;
  if (errno_says_absent()) return false;
  throw_errno("remove", path);
}

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string::npos) return ".";
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

void make_folders(const std::string& path, std::uint32_t permissions) {
  const auto create = [&] {
    return system_call("mkdir", [&] { return mkdir(path.c_str(), permissions); }) == 0;
  };
  const std::string parent = parent_of(path);
  bool created = create();
  if (!created && errno == ENOENT && parent != path) {
    make_folders(parent, permissions);
    created = create();
  }
  if (!created && errno != EEXIST) throw_errno("create", path);
  if (created && (permissions & S_IWGRP) != 0) {
    share_with_group(File::open(path, File::Access::read), parent);
  }
}

void make_closed_folder(const std::string& path) {
  const std::string parent = parent_of(path);
  // Other things may come to lie beside it.
  if (!exists(parent)) make_folders(parent, S_IRWXU | S_IRWXG | S_IROTH | S_IXOTH);
  const auto around = status_of(parent, Links::follow);
  make_folders(path, around && is_shared_on_purpose(*around) ? S_IRWXU | S_IRWXG : S_IRWXU);
}

void touch_or_create(const std::string& path, Time time) noexcept try {
  const auto times = times_for_touch(time);
  const auto touch = [&] {
    return utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  };
  if (system_call("touch", touch) != 0) File::open(path, File::Access::update).touch(time);
} catch (const std::exception& error) {
  log(LogLevel::debug, "{}", error.what());
}

const std::string& this_boot() {
  return made_once([] { return new std::string(name_this_boot()); });
}

std::string lock_domain_of(const std::string& folder) {
  const std::string& boot = this_boot();
  const std::uint64_t device = status_of(folder, Links::follow).value_or(FileStatus()).device;
  return fmt::format("{:016x}", checksum_of(boot + std::to_string(device)).prefix());
}

std::string working_folder() {
  std::error_code gone;
  return std::filesystem::current_path(gone);
}

std::string temporary_folder() { return environment("TMPDIR").value_or("/tmp"); }

bool is_shared_on_purpose(const FileStatus& folder) {
  constexpr std::uint32_t shared = S_ISGID | S_IWGRP;
  return (folder.permissions & shared) == shared;
}

void share_with_group(const File& created, const std::string& folder) {
  const auto around = status_of(folder, Links::follow);
  if (!around || !is_shared_on_purpose(*around)) return;
  const FileStatus status = created.status();
  if (!status.is_mine()) return;
  created.set_permissions(status.permissions | (status.permissions & S_IRWXU) >> 3);
}

}  // namespace preheat::detail
