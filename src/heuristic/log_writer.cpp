#include <algorithm>
#include <memory>
#include <optional>

#include <preheat/core/lock_file.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/heuristic/log_writer.hpp>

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

void check_choice(std::string_view choice) {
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

/// Where this thread keeps its last log. Null once that is destroyed, since later destructors and
/// `atexit` handlers may still append.
std::unique_ptr<OpenLog>* kept_log() {
  thread_local bool destroyed = false;
  struct Keeper {
    ~Keeper() { destroyed = true; }
    std::unique_ptr<OpenLog> log;
  };
  if (destroyed) return nullptr;
  thread_local Keeper keeper;
  return &keeper.log;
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
  values_of(context);
  std::ranges::for_each(choices, check_choice);
}

void LogWriter::append(const Context& context, std::span<const Timing> timings) const {
  const std::string values = values_of(context);
  std::string rows;
  for (const auto& [choice, feedback] : timings) {
    check_choice(choice);
    if (feedback < 0) {
      throw Error(ErrorCode::invalid_argument,
                  "the feedback for {} is {}; give a time, or infinity for a failure",
                  detail::quote(choice), feedback);
    }
    rows.append(values).append(choice).append(",").append(python_spelling(feedback)).append("\n");
  }
  if (rows.empty()) return;

  // Taken out while in use, so that an exception closes the file and frees its lock.
  std::unique_ptr<OpenLog>* const kept = kept_log();
  std::unique_ptr<OpenLog> log = kept ? std::move(*kept) : nullptr;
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
  if (*size == 0) rows.insert(0, header_);
  file.write(rows);
  log->size_after_append = *size + rows.size();
  log->lock_file.unlock();
  if (kept) *kept = std::move(log);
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
    values.append(feature.text).append(",");
  }
  return values;
}

std::uint64_t LogWriter::prepare(const File& file, std::uint64_t size) const {
  if (size == 0) return 0;
  const Bytes start = file.read_at(0, header_.size());
  if (start.view() != header_) {
    if (header_.starts_with(start.view())) {
      detail::warn("{}: the header was cut off, and is written again", path_);
      file.truncate(0);
      return 0;
    }
    // An older PyTorch, or an editor, may have spelled the same header another way.
    const Bytes text = file.read_at(0, std::min(size, limits::heuristic_header_size));
    LogLines lines(text.view(), path_);
    const auto first_line = lines.next();
    if (!first_line && text.size() == size && detail::trim(lines.rest()).empty()) {
      file.truncate(0);
      return 0;
    }
    const std::string place = lines.place();
    const Metadata found = read_header(first_line.value_or(lines.rest()), lines);
    if (found != metadata_) throw InconsistentMetadata(place, found, metadata_);
  }
  return drop_cut_line(file, size);
}

}  // namespace preheat::heuristic
