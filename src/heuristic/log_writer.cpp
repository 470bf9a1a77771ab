#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/lock_file.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/wait.hpp>
#include <preheat/heuristic/log_writer.hpp>

#include "choice_census.hpp"
#include "log_format.hpp"

namespace preheat::heuristic {
namespace {

using detail::File;

/// Throws unless a reader would get this text back. `subject` makes the words that name it.
template <class Subject>
void check_field(std::string_view text, Subject subject) {
  std::string_view fault;
  if (detail::trim(text) != text) fault = "white space at an end";
  for (const char c : text) {
    if (c == ',') fault = "a comma";
    if (c == '\n' || c == '\r') fault = "a line break";
  }
  if (fault.empty()) return;
  throw Error(ErrorCode::invalid_argument, "a log cannot hold {} {}, which has {}", subject(),
              detail::quote(text), fault);
}

/// `values` is the part of its row that stands before the choice.
void check_choice(std::string_view values, std::string_view choice) {
  constexpr std::size_t room_for_feedback = 32;
  if (values.size() + choice.size() + room_for_feedback > limits::heuristic_line_size) {
    throw Error(ErrorCode::limit_exceeded, "the row for {} is longer than the limit of {}",
                detail::quote(choice), format_size(limits::heuristic_line_size));
  }
  if (choice.empty()) throw Error(ErrorCode::invalid_argument, "a log cannot hold an empty choice");
  check_field(choice, [] { return "the choice"; });
}

bool ends_a_line(const File& file, std::uint64_t size) {
  char last = 0;
  return size == 0 || (file.read_at(size - 1, std::span(&last, 1)) == 1 && last == '\n');
}

/// Removes a last line that a crash cut off. Returns the size of the file.
std::uint64_t drop_cut_line(const File& file, std::uint64_t size) {
  if (ends_a_line(file, size)) return size;
  // PyTorch takes no lock, so this may be a row that it is still writing.
  const auto finished = [&] { return ends_a_line(file, size = file.status().size); };
  if (detail::wait_until(std::chrono::milliseconds(100), finished)) return size;

  std::uint64_t start = size;
  for (std::size_t found = std::string_view::npos; found == std::string_view::npos && start > 0;) {
    const std::uint64_t length = std::min<std::uint64_t>(start, 4096);
    found = file.read_at(start - length, length).view().rfind('\n');
    start -= found == std::string_view::npos ? length : length - found - 1;
  }
  detail::warn("{}: the last line has no line break, so it may be cut off, and is removed: {}",
               file.path(), detail::quote(file.read_at(start, 4096).view()));
  file.truncate(start);
  return start;
}

/// A log that stays open between appends, since opening it costs as much as all the rest.
struct OpenLog {
  OpenLog(const std::string& path, std::string its_header)
      : lock_file(path, File::Access::append),
        inode(lock_file.file().status().inode),
        header(std::move(its_header)) {}

  /// False in a forked child, which has closed the file.
  bool serves(const std::string& path, const std::string& wanted_header) const {
    const File& file = lock_file.file();
    return file.descriptor() != -1 && file.path() == path && header == wanted_header;
  }

  /// Locks the file, and gives its size; nothing if its path has come to name another.
  std::optional<std::uint64_t> lock() {
    const std::string& path = lock_file.file().path();
    // Where the file system has no locks, the one write of an append still keeps rows whole.
    if (lock_file.lock(0, std::chrono::seconds(30)) == File::Lock::busy) {
      throw Error(ErrorCode::io, "cannot append to {}: another process keeps it locked", path);
    }
    const auto status = detail::status_of(path, detail::Links::follow);
    if (!status || status->inode != inode) return std::nullopt;
    return status->size;
  }

  detail::LockFile lock_file;
  std::uint64_t inode;
  std::string header;
  std::uint64_t size_after_append = 0;
};

/// What a thread keeps from one append to the next.
struct Kept {
  ChoiceCensus& census_of(const std::string& path) {
    constexpr std::size_t most_logs = 64;
    if (censuses.size() > most_logs) censuses.clear();
    return censuses[path];
  }

  std::unique_ptr<OpenLog> log;
  std::map<std::string, ChoiceCensus> censuses;
};

/// This thread's own, or `spare` once that is destroyed, since later destructors and `atexit`
/// handlers may still append.
Kept& kept_by_thread(Kept& spare) {
  thread_local bool destroyed = false;
  struct Keeper {
    ~Keeper() { destroyed = true; }
    Kept kept;
  };
  if (destroyed) return spare;
  thread_local Keeper keeper;
  return keeper.kept;
}

}  // namespace

LogWriter::LogWriter(const std::filesystem::path& path, Metadata metadata)
    : path_(path), metadata_(std::move(metadata)), header_(header_text(metadata_)) {
  const std::vector<Column>& columns = metadata_.columns;
  if (columns.empty()) throw Error(ErrorCode::invalid_argument, "a log needs at least one feature");
  if (columns.size() > limits::heuristic_features ||
      header_.size() > limits::heuristic_header_size) {
    throw Error(ErrorCode::limit_exceeded, "a log takes up to {} features, and a header of {}",
                limits::heuristic_features, format_size(limits::heuristic_header_size));
  }
  for (const Column& column : columns) {
    check_field(column.name, [] { return "the feature name"; });
    if (column.name.empty() || column.name == "choice" || column.name == "feedback") {
      throw Error(ErrorCode::invalid_argument, "a log cannot hold a feature named {}",
                  detail::quote(column.name));
    }
  }
}

void LogWriter::check(const Context& context, std::span<const std::string> choices) const {
  const std::string values = values_of(context);
  for (const std::string& choice : choices) check_choice(values, choice);
  if (choices.size() <= limits::heuristic_choices) return;
  check_choice_count(path_, std::set<std::string_view>(choices.begin(), choices.end()).size());
}

void LogWriter::check_file(std::span<const std::string> choices) const {
  const auto status = detail::status_of(path_, detail::Links::follow);
  if (!status || status->kind != detail::FileStatus::Kind::file) return;
  const auto file = File::open_if_present(path_, File::Access::read);
  if (!file || !has_header(*file, status->size)) return;
  Kept spare;
  kept_by_thread(spare).census_of(path_).check_room(
      *file, status->inode, status->size,
      std::vector<std::string_view>(choices.begin(), choices.end()));
}

void LogWriter::append(const Context& context, std::span<const Timing> timings) const {
  const std::string values = values_of(context);
  std::string rows;
  std::vector<std::string_view> choices;
  for (const auto& [choice, feedback] : timings) {
    check_choice(values, choice);
    choices.emplace_back(choice);
    if (feedback < 0) {
      throw Error(ErrorCode::invalid_argument,
                  "the feedback for {} is {}; give a time, or infinity for a failure",
                  detail::quote(choice), feedback);
    }
    rows.append(values).append(choice).append(",").append(python_spelling(feedback)).append("\n");
  }
  if (rows.empty()) return;

  Kept spare;
  Kept& kept = kept_by_thread(spare);
  // Taken out while in use, so that an exception closes the file and frees its lock.
  std::unique_ptr<OpenLog> log = std::move(kept.log);
  std::optional<std::uint64_t> size =
      log && log->serves(path_, header_) ? log->lock() : std::nullopt;
  // The log may be moved or removed while this waits for its lock.
  for (int tries = 1; !size; ++tries) {
    log = std::make_unique<OpenLog>(path_, header_);
    size = log->lock();
    // Some file systems give a path and its open file different inode numbers.
    if (!size && tries == 3) size = log->lock_file.file().status().size;
  }

  const File& file = log->lock_file.file();
  // A file that ends where our last row did has been checked.
  if (*size != log->size_after_append) size = prepare(file, *size);
  kept.census_of(path_).check_room(file, log->inode, *size, choices);
  if (*size == 0) rows.insert(0, header_);
  file.write(rows);
  log->size_after_append = *size + rows.size();
  log->lock_file.unlock();
  kept.log = std::move(log);
}

std::string LogWriter::values_of(const Context& context) const {
  const auto fits = [](const Feature& feature, const Column& column) {
    return feature.name == column.name && feature.categorical == column.categorical;
  };
  if (!std::ranges::equal(context.features(), metadata_.columns, fits)) {
    Metadata found = metadata_;
    found.columns = context.columns();
    throw InconsistentMetadata("a context for " + path_, found, metadata_);
  }
  std::string values;
  values.reserve(256);
  for (const Feature& feature : context.features()) {
    check_field(feature.text, [&] { return detail::quote(feature.name) + " ="; });
    if (!feature.categorical && !parse_value(feature.text)) {
      throw Error(ErrorCode::invalid_argument, "the numerical feature {} is {}, not a number",
                  detail::quote(feature.name), detail::quote(feature.text));
    }
    values.append(feature.text).append(",");
  }
  return values;
}

bool LogWriter::has_header(const File& file, std::uint64_t size) const {
  const Bytes start = file.read_at(0, header_.size());
  if (header_.starts_with(start.view())) return start.size() == header_.size();
  // An older PyTorch, or an editor, may have spelled the same header another way.
  LogLines lines(file, 0, size);
  const std::optional<Header> header = read_first_header(lines);
  if (header) header->expect(metadata_);
  return header.has_value();
}

std::uint64_t LogWriter::prepare(const File& file, std::uint64_t size) const {
  if (size == 0) return 0;
  if (has_header(file, size)) return drop_cut_line(file, size);
  detail::warn("{}: the header is missing or cut off, and is written again", path_);
  file.truncate(0);
  return 0;
}

}  // namespace preheat::heuristic
