// A hash table in a file, whose chains only grow. docs/formats/cache-folder.md has the layout.

#include <array>
#include <unordered_map>

#include <preheat/detail/core/archive/kinds.hpp>
#include <preheat/detail/core/seal.hpp>
#include <preheat/detail/store/subject_index.hpp>

namespace preheat::detail {
namespace {

using SubjectRow = SubjectIndex::Row;

/// Rows are numbered from 1, and 0 ends a chain.
struct ChainedRow {
  SubjectRow row;
  std::uint64_t earlier = 0;
};

/// Fills as much of `values` as the file has.
template <class T>
void read_into(const File& file, std::uint64_t offset, std::span<T> values) {
  file.read_at(offset, {reinterpret_cast<char*>(values.data()), values.size_bytes()});
}

/// The start of the file. The latest rows wait here, so that most puts write nothing else.
struct SubjectTable {
  static constexpr std::string_view magic = "preheatS";
  static constexpr std::uint64_t chains_offset = 1024;
  static constexpr std::size_t chain_count = 2048;

  Time folder_changed{};
  std::uint64_t rows = 0;
  std::uint64_t waiting_count = 0;
  std::array<SubjectRow, 32> waiting{};

  static constexpr std::uint64_t offset_of(std::uint64_t row) {
    return chains_offset + chain_count * sizeof(std::uint32_t) + (row - 1) * sizeof(ChainedRow);
  }

  static std::optional<SubjectTable> read(const File& file) {
    const Bytes header = file.read_at(0, seal_size + sizeof(SubjectTable));
    const auto body = unseal(magic, header.view());
    if (!body || body->size() != sizeof(SubjectTable)) return std::nullopt;
    SubjectTable table;
    body->copy(reinterpret_cast<char*>(&table), sizeof table);
    return table;
  }

  std::vector<SubjectRow> waiting_rows() const {
    return {waiting.begin(),
            waiting.begin() + std::min<std::uint64_t>(waiting_count, waiting.size())};
  }

  /// The waiting rows, and those of the subject's chain.
  std::vector<SubjectRow> rows_near(const File& file, std::uint64_t subject) const {
    std::vector<SubjectRow> near = waiting_rows();
    std::uint32_t latest = 0;
    read_into(file, chains_offset + subject % chain_count * sizeof latest, std::span(&latest, 1));
    for (std::uint64_t number = latest; number != 0;) {
      ChainedRow found;
      read_into(file, offset_of(number), std::span(&found, 1));
      near.push_back(found.row);
      // Rows carry no checksum, and a damaged one must not close a circle.
      number = found.earlier < number ? found.earlier : 0;
    }
    return near;
  }

  /// The start is written last, so that a crash leaves the table out of date and not wrong.
  void append(const File& file, std::span<const SubjectRow> added, Time changed) {
    std::vector<SubjectRow> unchained = waiting_rows();
    unchained.insert(unchained.end(), added.begin(), added.end());
    if (unchained.size() > waiting.size()) chain(file, std::exchange(unchained, {}));
    std::ranges::copy(unchained, waiting.begin());
    waiting_count = unchained.size();
    folder_changed = changed;
    file.write_at(0, seal(magic, bytes_of(*this)));
  }

  void chain(const File& file, const std::vector<SubjectRow>& added) {
    std::array<std::uint32_t, chain_count> latest{};
    read_into<std::uint32_t>(file, chains_offset, latest);
    const std::uint64_t end = offset_of(rows + 1);
    std::string chained;
    for (const SubjectRow& row : added) {
      const auto number = static_cast<std::uint32_t>(++rows);
      chained +=
          bytes_of(ChainedRow{row, std::exchange(latest.at(row.subject % chain_count), number)});
    }
    file.write_at(end, chained);
    file.write_at(chains_offset, bytes_of(latest));
  }
};

std::uint64_t hash_of_subject(std::string_view subject) { return checksum_of(subject).prefix(); }

std::optional<File> open_subjects(const TypeFolder& folder) {
  return File::open_if_present(folder.subjects(), File::Access::read_quietly);
}

std::optional<SubjectTable> current_table(const std::optional<File>& file,
                                          const TypeFolder& folder) {
  auto table = file ? SubjectTable::read(*file) : std::nullopt;
  const auto entries = status_of(folder.entries(), Links::follow);
  if (table && (!entries || table->folder_changed != entries->modified)) table.reset();
  return table;
}

}  // namespace

SubjectRow SubjectIndex::row_of(const Key& key) {
  return {hash_of_subject(key.subject()), id_of(key)};
}

bool SubjectIndex::is_current() const {
  return current_table(open_subjects(folder_), folder_).has_value();
}

std::vector<EntryId> SubjectIndex::find(std::string_view subject, const ReadKey& read_key) const {
  const std::uint64_t wanted = hash_of_subject(subject);
  const auto file = open_subjects(folder_);
  const auto table = current_table(file, folder_);
  std::vector<EntryId> ids;
  for (const Row& row :
       table ? table->rows_near(*file, wanted) : complete(stored_rows(), read_key)) {
    if (row.subject == wanted) ids.push_back(row.id);
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::vector<SubjectRow> SubjectIndex::stored_rows() const {
  const auto file = open_subjects(folder_);
  const auto table = file ? SubjectTable::read(*file) : std::nullopt;
  if (!table) return {};
  std::vector<ChainedRow> chained(std::min(table->rows, file->status().size / sizeof(ChainedRow)));
  read_into<ChainedRow>(*file, SubjectTable::offset_of(1), chained);
  std::vector<Row> rows = table->waiting_rows();
  std::ranges::transform(chained, std::back_inserter(rows), &ChainedRow::row);
  return rows;
}

std::vector<SubjectRow> SubjectIndex::complete(const std::vector<Row>& known,
                                               const ReadKey& read_key) const {
  std::unordered_map<EntryId, std::uint64_t> subjects(known.size());
  for (const Row& row : known) subjects[row.id] = row.subject;
  return parallel_filter_map(folder_.ids(), [&](const EntryId& id) -> std::optional<Row> {
    if (const auto found = subjects.find(id); found != subjects.end())
      return Row{found->second, id};
    const auto key = read_key(id);
    return key ? std::optional(row_of(*key)) : std::nullopt;
  });
}

void SubjectIndex::replace(std::span<const Row> rows, Time changed) const {
  const File file = File::open(folder_.subjects(), File::Access::update);
  file.truncate(0);
  SubjectTable().append(file, rows, changed);
}

void SubjectIndex::follow(Time before, Time after, std::span<const Row> added,
                          std::uint64_t most_entries) const {
  const File file = File::open(folder_.subjects(), File::Access::update);
  auto table = SubjectTable::read(file);
  if (!table || table->folder_changed != before) return;
  table->append(file, added, after);

  constexpr std::uint64_t few_rows = 256;
  if (table->rows <= 2 * most_entries + few_rows) return;
  replace(complete(stored_rows(), [](const EntryId&) { return std::nullopt; }), after);
}

}  // namespace preheat::detail
