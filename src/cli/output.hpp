#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include <preheat/detail/core/progress.hpp>

namespace preheat::cli {

/// Writes a line to stderr, in the program's name.
void say(std::string_view message);

void write_stderr(std::string_view text);

/// Writes JSON to stdout. Bytes that are not UTF-8 become U+FFFD.
void print_json(const nlohmann::ordered_json& json);

/// Writes aligned columns to stdout. `alignments` has `<` or `>` for each column.
void print_table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows);

/// Shows long work on stderr if that is a terminal, and wipes the line when the last copy ends.
Progress progress_line(std::string label);

}  // namespace preheat::cli
