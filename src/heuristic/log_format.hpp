#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/heuristic/metadata.hpp>

// What the reader and the writer of logs share.

namespace preheat::heuristic {

/// The fields between commas, without the white space around them.
std::vector<std::string_view> split_fields(std::string_view line);

/// A number in Python's spelling; nothing if the text is none.
std::optional<double> parse_number(std::string_view text);
/// The value of a numerical feature: a number, `True` or `False`.
std::optional<double> parse_value(std::string_view text);

/// The lines of a text that are not blank, without byte-order marks and outer white space.
class LogLines {
 public:
  LogLines(std::string_view text, std::string_view file) : rest_(text), file_(file) {}

  /// Nothing after the last line break.
  std::optional<std::string_view> next();
  /// What `next` has not read.
  std::string_view rest() const { return rest_; }
  /// As in `mm.txt:12`, for the last line that was read.
  std::string place() const;

 private:
  std::string_view rest_;
  std::string_view file_;
  std::size_t number_ = 0;
};

/// Reads a header, whose first line was just taken from `lines`.
Metadata read_header(std::string_view first_line, LogLines& lines);

/// The two lines of a header, byte for byte as PyTorch writes them.
std::string header_text(const Metadata& metadata);

}  // namespace preheat::heuristic
