#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <preheat/detail/core/file.hpp>

namespace preheat::heuristic {

/// The lines of a file that are not blank, without byte-order marks and outer white space.
///
/// It holds a block of the file at a time, so a line is valid only until the next one is read.
/// The file must outlive it.
class LogLines {
 public:
  /// All of a file or a pipe.
  explicit LogLines(const detail::File& file);
  /// The bytes from `start`, where a line starts, up to `end`.
  LogLines(const detail::File& file, std::uint64_t start, std::uint64_t end)
      : file_(&file), offset_(start), end_(end) {}

  /// Nothing after the last line break. Throws an `Error` past `limits::heuristic_line_size`.
  std::optional<std::string_view> next();
  /// Once `next` has given nothing: what follows the last line break.
  std::string_view unfinished() const;

  /// Where the next line starts.
  std::uint64_t offset() const { return offset_; }
  /// As in `mm.txt:12`, for the last line that was read.
  std::string place() const;

 private:
  bool read_more_of_stream();
  bool read_more_of_file();

  const detail::File* file_;
  std::uint64_t offset_;
  std::uint64_t end_;
  bool is_stream_ = false;
  Bytes block_;
  std::string_view rest_;  ///< The part of the block from `offset_` on.
  std::size_t number_ = 0;
};

}  // namespace preheat::heuristic
