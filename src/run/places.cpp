#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/run/places.hpp>
#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {
namespace {

struct HookFile {
  std::string_view path;
  std::string_view text;
};

/// The files of python/preheat/hook, as the build found them.
constexpr HookFile hook_files[] = {
#include "hook_files.inc"
};

void make_own_folder(const std::string& path, std::uint32_t permissions) {
  make_folders(path, permissions);
  const auto status = status_of(path, Links::refuse);
  if (!status || status->kind != FileStatus::Kind::folder || !status->is_mine()) {
    throw Error(ErrorCode::io, "{} is not this user's own folder", path);
  }
  if ((status->permissions & ACCESSPERMS) == permissions) return;
  File::open(path, File::Access::read).set_permissions(permissions);
}

/// Judged by the nearest folder above it that exists.
bool is_on_network(std::string path) try {
  while (!exists(path) && path != "/") path = parent_of(path);
  return !File::open(path, File::Access::read).is_local();
} catch (const Error&) {
  return false;
}

bool all_users_can_enter(std::string path) {
  for (path = std::filesystem::canonical(path); path != "/"; path = parent_of(path)) {
    const auto status = status_of(path, Links::follow);
    if (!status || (status->permissions & S_IXOTH) == 0) return false;
  }
  return true;
}

std::string write_hook(const Place& place) {
  Sha256 version;
  for (const auto& [path, text] : hook_files) version.update(path).update(text);
  const std::string folder =
      join_path(place.make_subfolder("hooks", 0755), version.finish().hex().substr(0, 16));
  // A cleaner of temporary folders may have taken any of the files.
  for (const auto& [path, text] : hook_files) {
    const std::string file = join_path(folder, path);
    const auto status = status_of(file, Links::refuse);
    if (status && status->size == text.size() && status->permissions == 0644) continue;
    make_own_folder(folder, 0755);
    make_own_folder(parent_of(file), 0755);
    write_file(file, text);
    File::open(file, File::Access::read).set_permissions(0644);
  }
  return folder;
}

}  // namespace

void Place::prepare() const {
  // Inductor puts its paths on the compiler's command line unquoted, and PYTHONPATH is a list.
  if (quote_if_needed(path) != path || path.find_first_of(" '\"\\:$") != std::string::npos) {
    throw Error(ErrorCode::invalid_argument, "compilers cannot work in a folder named {}",
                quote(path));
  }
  if (!is_temporary) {
    CacheFolder{path, is_private}.create();
  } else if (exists(parent_of(path))) {
    make_own_folder(path, 0711);
  } else {
    throw Error(ErrorCode::not_found, "there is no folder {}", parent_of(path));
  }

  constexpr std::uint64_t least_room = 32 << 20;
  struct statvfs volume{};
  if (statvfs(path.c_str(), &volume) != 0) return;
  if ((volume.f_flag & ST_NOEXEC) != 0) throw Error(ErrorCode::io, "{} is mounted noexec", path);
  if (volume.f_blocks != 0 && volume.f_bavail * volume.f_frsize < least_room) {
    throw Error(ErrorCode::io, "{} has under {} free", path, format_size(least_room));
  }
}

std::string Place::subfolder(std::string_view name) const {
  return fmt::format("{}/{}.{}", path, name, geteuid());
}

std::string Place::make_subfolder(std::string_view name, std::uint32_t permissions) const {
  make_own_folder(subfolder(name), permissions);
  return subfolder(name);
}

std::vector<Place> places_for(const Settings& settings) {
  // Each cache folder has its own temporary folder, so that clearing one leaves the others alone.
  const std::string name =
      fmt::format("preheat-{}-{}", geteuid(), sha256(settings.dir.native()).hex().substr(0, 8));
  std::vector<Place> places;
  for (const std::string& folder :
       {temporary_folder(), std::string("/tmp"), std::string("/var/tmp")}) {
    std::error_code no_current_folder;
    const std::string path =
        (std::filesystem::absolute(folder, no_current_folder) / name).lexically_normal();
    if (std::ranges::count(places, path, &Place::path) == 0) places.push_back({path, true});
  }
  if (settings.dir.empty()) return places;
  const bool comes_last = settings.dir_is_default && is_on_network(settings.dir);
  places.insert(
      comes_last ? places.end() : places.begin(),
      {(settings.dir / "").lexically_normal().parent_path(), false, settings.dir_is_default});
  return places;
}

std::string install_hook(const Place& of_workspace, const std::vector<Place>& others) {
  if (geteuid() != 0 || all_users_can_enter(of_workspace.path)) return write_hook(of_workspace);
  std::vector<Place> open_to_all = {{"/run/preheat", true}};
  std::ranges::copy_if(others, std::back_inserter(open_to_all), &Place::is_temporary);
  for (const Place& place : open_to_all) {
    try {
      if (!all_users_can_enter(parent_of(place.path)) || place.path.find(':') != std::string::npos)
        continue;
      make_own_folder(place.path, 0711);
      return write_hook(place);
    } catch (const std::exception& error) {
      log(LogLevel::debug, "{}", error.what());
    }
  }
  return write_hook(of_workspace);
}

}  // namespace preheat::detail
