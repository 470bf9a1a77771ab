#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {

/// Finds a type's entries by their keys' subjects, without reading the other entries.
///
/// The index only saves reads. It holds the time of the entries' folder that it is true for, and
/// is not believed at any other. Changing it needs the ledger's lock, and reading it needs none.
class SubjectIndex {
 public:
  struct Row {
    std::uint64_t subject = 0;  ///< A hash.
    EntryId id{};
  };
  /// The key in an entry's file; nothing if it cannot be read.
  using ReadKey = std::function<std::optional<Key>(const EntryId&)>;

  static Row row_of(const Key& key);

  explicit SubjectIndex(const TypeFolder& folder) : folder_(folder) {}

  bool is_current() const;

  /// The subject's entries, and perhaps some that are gone or of another subject.
  std::vector<EntryId> find(std::string_view subject, const ReadKey& read_key) const;

  /// What the file holds, current or not.
  std::vector<Row> stored_rows() const;
  /// A row for each entry in the folder. It reads only the entries that are not `known`.
  std::vector<Row> complete(const std::vector<Row>& known, const ReadKey& read_key) const;
  /// Writes the rows as true for the folder's time `changed`.
  void replace(std::span<const Row> rows, Time changed) const;

  /// Takes in the changes that moved the folder's time from `before` to `after`, and left it with
  /// `most_entries` or fewer. An index that was not current stays so.
  void follow(Time before, Time after, std::span<const Row> added,
              std::uint64_t most_entries) const;

 private:
  TypeFolder folder_;
};

}  // namespace preheat::detail
