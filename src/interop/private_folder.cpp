#include <sys/statvfs.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>

#include <preheat/core/config.hpp>
#include <preheat/core/folder.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/mutex.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/interop/private_folder.hpp>

#include "../core/system_call.hpp"

namespace preheat::detail {
namespace {

constexpr std::string_view private_folder_prefix = "preheat-run-";
constexpr std::string_view owner_lock_name = "owner.lock";

/// The program's exit waits for this, and a cache may have tens of thousands of files.
void remove_on_all_cores(const std::filesystem::path& path) {
  if (is_directory(symlink_status(path))) {
    const std::vector<std::string> names = list_folder(path);
    parallel_for(names.size(), [&](std::size_t i) { remove_all(path / names[i]); });
  }
  remove_all(path);
}

/// The lock goes last, so that a removal that is cut short is finished by a later sweep.
void remove_private_folder(const std::filesystem::path& folder) noexcept {
  try {
    for (const std::string& name : list_folder(folder)) {
      if (name != owner_lock_name) remove_on_all_cores(folder / name);
    }
    std::filesystem::remove_all(folder);
  } catch (const std::exception& error) {
    log(LogLevel::info, "{} is left for a later run to remove: {}", folder.string(), error.what());
  }
}

bool is_abandoned(const std::filesystem::path& folder) {
  using namespace std::chrono_literals;
  const auto status = status_of(folder, Links::refuse);
  if (!status || status->kind != FileStatus::Kind::folder || !status->is_mine()) return false;
  // An owner writes to its lock file once it holds it. Until then, only age tells.
  const auto lock = File::open_if_present(folder / owner_lock_name, File::Access::read_quietly);
  if (lock && lock->status().size > 0) return !lock->is_locked(0).value_or(true);
  return std::chrono::system_clock::now() - status->modified > 168h;
}

void sweep_private_folders(const std::filesystem::path& parent) try {
  for (const std::string& name : list_folder(parent)) {
    if (name.starts_with(private_folder_prefix) && is_abandoned(parent / name)) {
      remove_private_folder(parent / name);
    }
  }
} catch (const Error& error) {
  log(LogLevel::info, "cannot clean up after earlier runs: {}", error.what());
}

std::string make_private_folder() {
  const std::filesystem::path parent = std::filesystem::absolute(temporary_folder());
  if (struct statvfs mount{};
      statvfs(parent.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0) {
    throw Error(ErrorCode::io, "{} is mounted noexec; set TMPDIR to another folder",
                parent.string());
  }
  sweep_private_folders(parent);
  std::string path = parent / fmt::format("{}XXXXXX", private_folder_prefix);
  if (mkdtemp(path.data()) == nullptr) throw_errno("make a folder in", parent);
  return path;
}

}  // namespace

PrivateFolder::PrivateFolder() : path_(make_private_folder()), generation_(fork_generation()) {
  try {
    alive_.emplace(fmt::format("{}/{}", path_, owner_lock_name));
    if (alive_->lock(0) == File::Lock::taken) alive_->file().write(fmt::format("{}\n", getpid()));
  } catch (const Error&) {
    remove_private_folder(path_);
    throw;
  }
}

PrivateFolder::~PrivateFolder() {
  if (generation_ == fork_generation()) remove_private_folder(path_);
}

}  // namespace preheat::detail
