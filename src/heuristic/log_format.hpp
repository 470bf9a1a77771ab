#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/heuristic/metadata.hpp>

#include "log_lines.hpp"

// What the reader and the writer of logs share.

namespace preheat::heuristic {

/// The fields between commas, without the white space around them.
std::vector<std::string_view> split_fields(std::string_view line);

/// A number in Python's spelling; nothing if the text is none.
std::optional<double> parse_number(std::string_view text);
/// The value of a numerical feature: a number, `True` or `False`.
std::optional<double> parse_value(std::string_view text);

/// The two lines that start a log.
struct Header {
  /// Throws `InconsistentMetadata` unless it has this metadata.
  void expect(const Metadata& expected) const {
    if (metadata != expected) throw InconsistentMetadata(place, metadata, expected);
  }

  std::string place{};
  Metadata metadata{};
};

/// Reads a header, whose first line was just taken from `lines`.
Header read_header(std::string_view first_line, LogLines& lines);

/// Reads the header at the start of a file. Nothing if the file is blank.
std::optional<Header> read_first_header(LogLines& lines);

/// The two lines of a header, byte for byte as PyTorch writes them.
std::string header_text(const Metadata& metadata);

}  // namespace preheat::heuristic
