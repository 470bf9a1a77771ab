#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <preheat/core/artifact.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/staged_file.hpp>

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
  /// When the file or its time last changed, by this system's clock.
  Time changed{};
};

/// Whether a time is further ahead than hosts' clocks differ, and so tells nothing of a last use.
inline bool is_in_future(Time time, Time now) { return time > now + std::chrono::minutes(5); }

/// One type's part of a cache.
class TypeFolder {
 public:
  TypeFolder(std::string_view root, ArtifactType type) : root_(root), type_(type) {}

  ArtifactType type() const { return type_; }
  std::string path() const { return below(""); }
  std::string entries() const { return below("/entries"); }
  std::string ledger() const { return below("/preheat.ledger"); }
  std::string subjects() const { return below("/preheat.subjects"); }
  std::string counts() const { return below("/counts"); }
  std::string failure(std::size_t slot) const {
    return below("/preheat.failure.") + std::to_string(slot);
  }
  /// Where release 0.2.0 keeps its counts.
  std::string counters() const { return below("/preheat.counters"); }
  /// An empty file whose time is the entry's last use, where the entry's own time cannot be set.
  std::string use_mark(const EntryId& id) const {
    return below("/used/").append(id.hex()).append(mark_suffix);
  }
  std::string entry(const EntryId& id) const {
    std::string path = below("/entries/");
    path.append(id.hex()).append(suffix);
    return path;
  }

  std::optional<EntryFile> find(const EntryId& id) const {
    const auto status = status_of(entry(id), Links::refuse);
    if (!status || status->kind != FileStatus::Kind::file) return std::nullopt;
    return EntryFile{id, status->inode, status->modified, charge_for(status->size),
                     status->changed};
  }

  /// The file, with the time of its use mark if that tells more.
  EntryFile with_use_mark(EntryFile file, Time now) const {
    const auto mark = status_of(use_mark(file.id), Links::refuse);
    if (!mark || is_in_future(mark->modified, now)) return file;
    if (mark->modified > file.used || is_in_future(file.used, now)) file.used = mark->modified;
    return file;
  }

  /// The entries that the names in the folder stand for. Files that are not preheat's are left out.
  std::vector<EntryId> ids() const { return ids_in(entries(), suffix); }

  /// Every entry, in the order of eviction: those with times in the future, and then the least
  /// recently used first.
  std::vector<EntryFile> scan(Time now) const {
    const bool has_marks = exists(below("/used"));
    std::vector<EntryFile> files = parallel_filter_map(ids(), [&](const EntryId& id) {
      const auto file = find(id);
      return file && has_marks ? with_use_mark(*file, now) : file;
    });
    std::ranges::sort(files, {}, [&](const EntryFile& file) {
      return std::tuple(!is_in_future(file.used, now), file.used, file.id);
    });
    return files;
  }

  /// Removes what killed writers left, and the use marks of entries that are gone.
  void sweep() const {
    sweep_staged_files(path());
    for (const EntryId& id : ids_in(below("/used"), mark_suffix)) {
      if (!exists(entry(id))) remove_file(use_mark(id));
    }
  }

 private:
  static constexpr std::string_view suffix = ".ph-entry";
  static constexpr std::string_view mark_suffix = ".ph-used";

  static std::vector<EntryId> ids_in(const std::string& folder, std::string_view ending) {
    std::vector<EntryId> ids;
    for (const std::string& name : list_folder(folder)) {
      if (const auto id = parse_name(name, ending)) ids.push_back(*id);
    }
    return ids;
  }

  static std::optional<EntryId> parse_name(std::string_view name, std::string_view ending) {
    constexpr std::size_t digits = 2 * sizeof(EntryId);
    if (name.find_first_not_of("0123456789abcdef") != digits || name.substr(digits) != ending) {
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
  /// Whether it must belong to this user, and is never shared with a group.
  bool is_private = false;

  /// Valid while this object is.
  TypeFolder of(ArtifactType type) const { return {path, type}; }
  std::string lock_file() const { return path + "/preheat.lock"; }
  std::string digests_file() const { return path + "/preheat.digests"; }

  /// Throws if anyone can write to the folder, or if it should be private and is another user's.
  /// Returns whether anyone can enter it.
  bool check_access() const {
    const auto status = refuse_open_to_all(path);
    if (is_private && status && !status->is_mine()) {
      throw Error(ErrorCode::io, "{} belongs to another user; set PREHEAT_DIR to choose a cache",
                  path);
    }
    return status && (status->permissions & anyone_enters) != 0;
  }

  /// As `check_access`, and for the folders of the type too.
  void check_access(ArtifactType type) const {
    if (!check_access()) return;
    refuse_open_to_all(of(type).path());
    refuse_open_to_all(of(type).entries());
  }

  /// Makes the folder, closed to others, unless it is there. Throws as `check_access` does.
  void create() const {
    if (!exists(path)) is_private ? make_folders(path, 0700) : make_closed_folder(path);
    check_access();
  }

  /// The types that have been used here, sorted.
  std::vector<ArtifactType> types() const {
    std::vector<ArtifactType> types;
    for (const std::string& name : list_folder(path)) {
      if (!ArtifactType::is_valid(name)) continue;
      const TypeFolder folder = of(ArtifactType(name));
      if (exists(folder.ledger()) || exists(folder.counts()) || exists(folder.counters()) ||
          (exists(folder.entries()) && !folder.ids().empty())) {
        types.emplace_back(name);
      }
    }
    std::ranges::sort(types);
    return types;
  }

 private:
  static constexpr std::uint32_t anyone_enters = 01;
  static constexpr std::uint32_t anyone_writes = 02;

  /// Whoever can write to a cache can run code in its readers.
  static std::optional<FileStatus> refuse_open_to_all(const std::string& folder) {
    const auto status = status_of(folder, Links::follow);
    if (status && status->kind == FileStatus::Kind::folder &&
        (status->permissions & anyone_writes) != 0) {
      throw Error(ErrorCode::io,
                  "anyone can write to {}; run chmod -R o-w on it, or name a new folder inside it",
                  folder);
    }
    return status;
  }
};

}  // namespace preheat::detail
