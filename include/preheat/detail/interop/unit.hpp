#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/digest.hpp>
#include <preheat/detail/interop/tool.hpp>

// A tool's cache folder on disk, seen as units.

namespace preheat::detail {

struct UnitFile {
  std::string path{};  ///< Within the tool's folder.
  std::uint64_t size = 0;
  std::chrono::nanoseconds modified{};  ///< Since 1970.
  bool executable = false;

  friend bool operator==(const UnitFile&, const UnitFile&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & path & size & modified & executable;
  }
};

/// The files that make sense only together.
struct Unit {
  std::string name{};
  std::vector<UnitFile> files{};  ///< Sorted by path.

  std::chrono::nanoseconds modified() const;
};

/// The regular file at `folder/path`, if there is one.
std::optional<UnitFile> examine_file(const std::string& folder, const std::string& path);

struct Listing {
  std::vector<UnitFile> files{};
  std::vector<std::string> irregular{};  ///< Links, pipes and devices.
};

/// Lists a folder to any depth, without the tool's scratch. Links are not followed.
Listing list_files(const Tool& tool, const std::string& folder);

/// The units of the files that the tool carries, sorted by name.
std::vector<Unit> group_into_units(const Tool& tool, std::vector<UnitFile> files);

inline std::vector<Unit> find_units(const Tool& tool, const std::string& folder) {
  return group_into_units(tool, list_files(tool, folder).files);
}

/// Whether nothing shows that the unit is torn, or still being written.
bool is_whole(const Tool& tool, const std::string& folder, const Unit& unit);

/// `is_vouched` says that the hook saw the unit made or used.
Reach reach_of(const Tool& tool, const Unit& unit, bool is_vouched);

/// The file's content as a bundle holds it, with no trace of where the folder is.
Bytes read_portably(const Tool& tool, const std::string& folder, const UnitFile& file);

/// Removes a unit so that the tool never finds a part of it. Files in `spared` stay, but for heads.
void remove_unit(const Tool& tool, const std::string& folder, const Unit& unit,
                 const std::vector<std::string>& spared = {});

}  // namespace preheat::detail
