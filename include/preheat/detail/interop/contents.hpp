#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <preheat/bundle/options.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/interop/secrets.hpp>
#include <preheat/detail/interop/unit.hpp>
#include <preheat/interop/packed.hpp>

// A bundle, seen as tools' units. docs/formats/packed-folder.md has the format.

namespace preheat::detail {

inline constexpr ArtifactType packed_file_type{"packed_file"};
inline constexpr ArtifactType packed_unit_type{"packed_unit"};
inline constexpr ArtifactType packed_host_type{"packed_host"};
inline constexpr ArtifactType packed_environment_type{"packed_environment"};
inline constexpr std::string_view any_host_id = "any";

/// A file as a bundle holds it. Its time is 0 unless its tool goes by times.
struct PackedFile : UnitFile {
  Checksum checksum{};
  /// Its content in the bundle that was read; null for one that is still on disk.
  const BundledArtifact* row = nullptr;

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    UnitFile::serialize(archive, version);
    archive & checksum;
  }
};

struct PackedUnit {
  std::string tool{};
  /// What `unpack` puts before each file's path: nothing, or folders that end with a slash.
  std::string root{};
  std::string name{};
  /// Whether the hook saw it made or used.
  bool is_vouched = false;
  std::vector<PackedFile> files{};
  /// For a Ninja build that `pack` took: the files elsewhere that it was built from.
  std::map<std::string, Checksum> inputs{};
  /// Where `pack` found the tool's folder, if it can hit only there.
  std::string home{};

  std::string class_id{any_host_id};
  std::chrono::nanoseconds compile_time{};
  /// Where the files that have no row are.
  std::string folder{};
  /// Whether it has no record, as in a bundle of release 0.2.0, and is known from its paths alone.
  bool is_inferred = false;

  /// Alike for all versions of the unit, in any class and under any root.
  Checksum id() const;
  /// Differs if any file does.
  Checksum version() const;
  std::uint64_t size() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & tool & root & name & is_vouched & files & inputs & home;
  }
};

/// The surroundings of some runs, and the units that those runs made or used.
struct Environment {
  /// What the hook found, such as `PyTorch` with its version.
  Variables facts{};
  Host host{};
  std::chrono::nanoseconds updated{};  ///< Since 1970.
  std::set<Checksum> unit_ids{};

  /// 8 hex digits that follow from the facts and the host.
  std::string name() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & facts & host & updated & unit_ids;
  }
};

struct Contents {
  /// The bundle that the rows lie in, if there is one.
  std::optional<Bundle> bundle{};
  std::vector<PackedUnit> units{};
  std::map<std::string, HostClass> classes{};
  std::map<std::string, Environment> environments{};

  /// Files the unit under a class, or with none under every host.
  void add(PackedUnit unit, const std::optional<HostClass>& host_class);
};

/// Reads no block. A unit that lacks a file is left out. Throws an `Error` if the bundle holds no
/// folder, or a path that would lead out of one.
Contents read_contents(const Bundle& bundle);

/// Writes the contents as a bundle, with the other artifacts of the one that they came from.
/// Throws an `Error` if a file on disk has changed since `describe_unit`.
void write_contents(const File& file, const Contents& contents, const SaveOptions& options);

/// Throws an `Error` if the file is too large for a bundle.
void check_file_size(const std::string& folder, const UnitFile& file);

/// Reads a unit on disk. Nothing if it is torn or is being changed. Throws an `Error` with
/// `ErrorCode::invalid_argument` if it holds a secret.
std::optional<PackedUnit> describe_unit(const Tool& tool, const std::string& folder,
                                        const Unit& unit, const SecretGuard& secrets);

/// A `packed_file`'s metadata.
std::string file_metadata(const PackedFile& file);

}  // namespace preheat::detail
