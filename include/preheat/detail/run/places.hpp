#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <preheat/core/config.hpp>

namespace preheat::detail {

/// A folder that may hold this user's workspaces and hook.
struct Place {
  std::string path{};
  /// Whether it lies among other users' files, as in /tmp.
  bool is_temporary = false;
  bool is_private = false;

  /// Creates it. Throws an `Error` if compilers could not work in it.
  void prepare() const;

  /// Creates a folder in it for this user, and gives its path. Throws if another user has taken it.
  std::string make_subfolder(std::string_view name, std::uint32_t permissions) const;
  std::string subfolder(std::string_view name) const;
};

/// The cache folder, and then the temporary folders. A default cache folder on a network file
/// system comes last, since it is slow and each host would leave a copy there.
std::vector<Place> places_for(const Settings& settings);

/// Writes the hook where the command can read it, unless it is there, and gives the folder for
/// `PYTHONPATH`. Root's command may become any user, so root's hook lies where all can read it.
std::string install_hook(const Place& of_workspace, const std::vector<Place>& others);

}  // namespace preheat::detail
