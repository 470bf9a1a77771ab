#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <preheat/core/artifact.hpp>
#include <preheat/core/file.hpp>
#include <preheat/core/folder.hpp>
#include <preheat/core/parallel.hpp>

// Where things lie in a cache. docs/formats/cache-folder.md has the picture.

namespace preheat::detail {

/// Names an entry's file: the first half of its key's digest.
using EntryId = Hash<16>;

inline EntryId id_of(const Key& key) {
  EntryId id;
  std::copy_n(key.digest().bytes.begin(), id.bytes.size(), id.bytes.begin());
  return id;
}

/// What a file of this size is charged: whole blocks, and its rows in the folder and the ledger.
constexpr std::uint64_t charge_for(std::uint64_t file_size) {
  constexpr std::uint64_t block = 4096;
  constexpr std::uint64_t rows = 128;
  return (file_size + block - 1) / block * block + rows;
}

struct EntryFile {
  EntryId id{};
  std::uint64_t inode = 0;
  Time used{};
  std::uint64_t charge = 0;
};

/// One type's part of a cache.
class TypeFolder {
 public:
  TypeFolder(std::string_view root, ArtifactType type) : root_(root), type_(type) {}

  std::string path() const { return below(""); }
  std::string entries() const { return below("/entries"); }
  std::string ledger() const { return below("/preheat.ledger"); }
  std::string counters() const { return below("/preheat.counters"); }
  std::string entry(const EntryId& id) const {
    std::string path = below("/entries/");
    path.append(id.hex()).append(suffix);
    return path;
  }

  std::optional<EntryFile> find(const EntryId& id) const {
    const auto status = status_of(entry(id), Links::refuse);
    if (!status || status->kind != FileStatus::Kind::file) return std::nullopt;
    return EntryFile{id, status->inode, status->modified, charge_for(status->size)};
  }

  /// The entries that the names in the folder stand for. Files that are not preheat's are left out.
  std::vector<EntryId> ids() const {
    std::vector<EntryId> ids;
    for (const std::string& name : list_folder(entries())) {
      if (const auto id = parse_name(name)) ids.push_back(*id);
    }
    return ids;
  }

  /// Every entry, least recently used first.
  std::vector<EntryFile> scan() const {
    std::vector<EntryFile> files =
        parallel_filter_map(ids(), [&](const EntryId& id) { return find(id); });
    std::ranges::sort(files, {},
                      [](const EntryFile& file) { return std::tie(file.used, file.id); });
    return files;
  }

 private:
  static constexpr std::string_view suffix = ".ph-entry";

  static std::optional<EntryId> parse_name(std::string_view name) {
    constexpr std::size_t digits = 2 * sizeof(EntryId);
    if (name.find_first_not_of("0123456789abcdef") != digits || name.substr(digits) != suffix) {
      return std::nullopt;
    }
    EntryId id;
    for (std::size_t i = 0; i < id.bytes.size(); ++i) {
      std::from_chars(&name[2 * i], &name[2 * i + 2], id.bytes[i], 16);
    }
    return id;
  }

  std::string below(std::string_view name) const {
    std::string path;
    // With room for an entry's name, since each hit builds one.
    path.reserve(root_.size() + type_.name().size() + 64);
    path.append(root_).append("/").append(type_.name()).append(name);
    return path;
  }

  std::string_view root_;
  ArtifactType type_;
};

/// The folder of a whole cache. It may be absent, or vanish at any time.
struct CacheFolder {
  std::string path{};
  /// Whether it must belong to this user, and is created for nobody else.
  bool is_private = false;

  /// Valid while this object is.
  TypeFolder of(ArtifactType type) const { return {path, type}; }
  std::string lock_file() const { return path + "/preheat.lock"; }

  /// Throws if the folder should be private and is another user's.
  void check_owner() const {
    if (!is_private) return;
    if (const auto status = status_of(path, Links::follow); status && !status->is_mine()) {
      throw Error(ErrorCode::io, "{} belongs to another user; set PREHEAT_DIR to choose a cache",
                  path);
    }
  }

  void create() const {
    make_folders(path, is_private ? 0700 : 0777);
    check_owner();
  }

  /// The types that have been used here, sorted.
  std::vector<ArtifactType> types() const {
    std::vector<ArtifactType> types;
    for (const std::string& name : list_folder(path)) {
      if (!ArtifactType::is_valid(name)) continue;
      const TypeFolder folder = of(ArtifactType(name));
      if (exists(folder.ledger()) || exists(folder.counters()) ||
          (exists(folder.entries()) && !folder.ids().empty())) {
        types.emplace_back(name);
      }
    }
    std::ranges::sort(types);
    return types;
  }
};

}  // namespace preheat::detail
