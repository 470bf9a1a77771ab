#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/file.hpp>

// Paths and folders. Every failure throws an `Error` that names the path and the system's reason.

namespace preheat::detail {

enum class Links { follow, refuse };

/// Nothing if there is no such path.
PREHEAT_API std::optional<FileStatus> status_of(const std::string& path, Links links);

/// Whether the path is known to be there.
PREHEAT_API bool exists(const std::string& path);

/// The names in a folder, by inode, so that visiting them sweeps the disk once. None if there is no
/// such folder.
PREHEAT_API std::vector<std::string> list_folder(const std::string& path);

/// Returns false if there was no such file.
PREHEAT_API bool remove_file(const std::string& path);

/// Creates a folder and its parents. Within a folder that a group shares on purpose (setgid and
/// group-writable), new folders and files are group-writable whatever the umask.
PREHEAT_API void make_folders(const std::string& path, std::uint32_t permissions = 0777);

/// Creates a folder that only its owner can enter or, within one that is shared on purpose, only
/// that group.
PREHEAT_API void make_closed_folder(const std::string& path);

/// As `File::touch`, for a file of preheat's own that is created empty if need be.
void touch_or_create(const std::string& path, Time time) noexcept;

/// Differs between hosts, and after each start of one.
const std::string& this_boot();

/// Names this host's mount of the folder. Processes with equal names see each other's locks there,
/// which on a network file system others may not.
std::string lock_domain_of(const std::string& folder);

/// The folder that holds `path`; "." for a bare name.
std::string parent_of(const std::string& path);

inline std::string join_path(std::string_view folder, std::string_view name) {
  return std::string(folder).append("/").append(name);
}

/// Empty if it has been removed.
std::string working_folder();

/// `TMPDIR`, or else /tmp.
PREHEAT_API std::string temporary_folder();

}  // namespace preheat::detail
