#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <preheat/detail/run/source.hpp>

namespace preheat::detail {

/// A unit in a folder, as it was when the folder and the bundle last agreed on it.
struct ServedUnit {
  Checksum version{};
  std::vector<UnitFile> files{};
  std::chrono::nanoseconds compile_time{};
  /// Whether it went from here into the bundle, and not the other way.
  bool was_made_here = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & version & files & compile_time & was_made_here;
  }
};

/// By the units' names.
using ServedUnits = std::map<std::string, ServedUnit>;

/// The cache folder of one tool, kept in sync with one bundle. Any number of runs may share it.
///
/// Its notes lie inside it, so a folder that someone empties is filled again.
struct ToolFolder {
  const Tool* tool = nullptr;
  std::string path{};
  /// Tells this bundle's notes from those of others that serve the folder.
  std::string workspace_id{};
  /// Whether the user or the program chose the folder. What a bundle drops then stays in it.
  bool is_chosen = false;

  bool was_ever_filled() const;

  /// Writes the units that are new or changed in the source, and removes those that it has dropped.
  /// Returns whether it wrote any. If the source is the same as last time, it returns at once.
  bool fill(Source& source, const Progress& progress = {}) const;

  ServedUnits served() const;
  /// Notes that the bundle has these units now.
  void note_served(const ServedUnits& units) const;
  /// Removes the units with these names, so that the next fill or compile replaces them.
  void discard(const std::set<std::string>& names) const;
};

}  // namespace preheat::detail
