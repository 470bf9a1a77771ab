#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/interop/setup.hpp>

// How a bundle holds a folder. docs/formats/packed-folder.md describes it.

namespace preheat {

/// How many files went into a bundle, or came out of one.
struct FileTally {
  std::size_t count = 0;
  std::uint64_t size = 0;

  void add(std::uint64_t file_size) {
    ++count;
    size += file_size;
  }

  /// As in `3 files, 1.5 MiB`.
  std::string summary() const {
    return fmt::format("{}, {}", detail::counted(count, "file", "files"), format_size(size));
  }
};

/// The part of a bundle that serves one class of hosts.
struct PackedClass {
  std::optional<HostClass> host_class{};  ///< Nothing for the files that serve any host.
  std::vector<InductorSetup> setups{};    ///< Those under which Inductor added files.
  FileTally files{};
};

namespace detail {

inline constexpr ArtifactType packed_file_type{"packed_file"};
inline constexpr ArtifactType packed_host_type{"packed_host"};
inline constexpr std::string_view any_host_id = "any";
inline constexpr std::string_view executable_mark = "x";

/// The parts of a key: `CLASS/PATH`.
struct PackedKey {
  std::string_view class_id;
  std::string_view path;

  static PackedKey parse(std::string_view text) {
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) return {.class_id = text, .path = {}};
    return {.class_id = text.substr(0, slash), .path = text.substr(slash + 1)};
  }

  std::string text() const { return fmt::format("{}/{}", class_id, path); }
};

/// Whether the path names a file below the folder that it is joined to.
inline bool stays_inside(std::string_view path) {
  if (path.size() >= PATH_MAX || path.find('\0') != std::string_view::npos) return false;
  const std::string enclosed = fmt::format("/{}/", path);
  return std::ranges::none_of(std::array{"//", "/./", "/../"}, [&](const char* step) {
    return enclosed.find(step) != std::string::npos;
  });
}

/// The artifact that describes a class. Each setup has a key of its own, so merges keep them all.
inline BundleItem host_item(const HostClass& host_class, const InductorSetup& setup) {
  const std::string record = encode(std::pair(host_class, setup));
  const Key key = PackedKey{host_class.id(), sha256(record).hex().substr(0, 16)}.text();
  return {.type = packed_host_type, .key = key, .size = 0, .read = [=] {
            return Entry{.key = key, .metadata = record};
          }};
}

inline void require_packed_folder(const Bundle& bundle) {
  if (bundle.artifacts().empty() || !bundle.artifacts(packed_file_type).empty()) return;
  throw Error(ErrorCode::wrong_format,
              "{} holds artifacts and no cache folder; use it with preheat load or preheat convert",
              bundle.name());
}

/// Rows of a bundle, by their paths in a folder.
using PackedFiles = std::map<std::string, const BundledArtifact*>;

/// The files that a host of the class may use. Throws if a path would lead out of the folder.
inline PackedFiles files_for(const Bundle& bundle, const HostClass& host_class) {
  const std::string own_id = host_class.id();
  PackedFiles files;
  for (const BundledArtifact& row : bundle.artifacts(packed_file_type)) {
    const auto [class_id, path] = PackedKey::parse(row.key_text());
    if (!stays_inside(path)) {
      throw Error(ErrorCode::damaged, "{} holds {}, which is not a path inside a folder",
                  bundle.name(), quote(path));
    }
    if (class_id == own_id) files.insert_or_assign(std::string(path), &row);
    if (class_id == any_host_id) files.try_emplace(std::string(path), &row);
  }
  return files;
}

}  // namespace detail

/// The classes that the bundle has files for, by id. The id of files that serve any host is `any`.
inline std::map<std::string, PackedClass> host_classes(const Bundle& bundle) {
  using namespace detail;
  std::map<std::string, PackedClass> classes;
  for (const BundledArtifact& row : bundle.artifacts()) {
    if (row.type != packed_file_type && row.type != packed_host_type) continue;
    PackedClass& packed = classes[std::string(PackedKey::parse(row.key_text()).class_id)];
    if (row.type == packed_file_type) {
      packed.files.add(row.size);
      continue;
    }
    try {
      auto [host_class, setup] = decode<std::pair<HostClass, InductorSetup>>(row.metadata);
      packed.host_class = std::move(host_class);
      if (!setup.empty()) packed.setups.push_back(std::move(setup));
    } catch (const Error& error) {
      throw Error(error.code(), "cannot read a host class in {}: {}", bundle.name(), error.what());
    }
  }
  return classes;
}

}  // namespace preheat
