#include "log_format.hpp"

#include <algorithm>
#include <charconv>
#include <memory>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <preheat/detail/core/text.hpp>

namespace preheat::heuristic {
namespace {

constexpr std::string_view last_columns = "choice,feedback";

/// As Python's `json.dumps` writes a string.
std::string json_string(const std::string& text) {
  try {
    return nlohmann::json(text).dump(-1, ' ', true);
  } catch (const nlohmann::json::type_error&) {
    throw Error(ErrorCode::invalid_argument, "a log cannot hold the name {}, which is not UTF-8",
                detail::quote(text));
  }
}

void check_header_size(std::size_t size, const LogLines& lines) {
  if (size <= limits::heuristic_header_size) return;
  throw Error(ErrorCode::limit_exceeded, "{}: the header is longer than the limit of {}",
              lines.place(), format_size(limits::heuristic_header_size));
}

/// Reads line 1. The columns come out in no useful order.
Metadata parse_json_line(std::string_view line, const std::string& place) {
  try {
    const auto json = nlohmann::json::parse(line);
    const auto& capability = json.at("device_capa");
    const auto is_small = [](const nlohmann::json& n) {
      return n.is_number_unsigned() && n < 1 << 30;
    };
    if (!json.at("shared_memory").is_number_unsigned() || capability.size() != 2 ||
        !std::ranges::all_of(capability, is_small)) {
      throw Error(ErrorCode::wrong_format,
                  "{}: the metadata needs a whole shared_memory, and a device_capa such as [9, 0]",
                  place);
    }
    Metadata metadata{.name = json.at("name"),
                      .shared_memory = json.at("shared_memory"),
                      .capability = capability};
    for (const auto& name : json.at("numerical_features")) {
      metadata.columns.push_back({name.get<std::string>(), false});
    }
    for (const auto& name : json.at("categorical_features")) {
      metadata.columns.push_back({name.get<std::string>(), true});
    }
    return metadata;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view reason = error.what();
    throw Error(ErrorCode::wrong_format, "{}: the metadata cannot be read: {}", place,
                detail::quote_if_needed(reason.substr(reason.find("] ") + 2, 200)));
  }
}

/// Puts the columns in the order of line 2.
std::vector<Column> order_columns(std::vector<Column> declared, std::string_view line,
                                  const std::string& place) {
  std::vector<std::string_view> names = split_fields(line);
  if (names.size() < 3 ||
      !std::ranges::equal(std::span(names).last(2), split_fields(last_columns))) {
    throw Error(ErrorCode::wrong_format,
                "{}: expected the features' names and then {}, joined by commas, but found {}",
                place, last_columns, detail::quote(line));
  }
  names.resize(names.size() - 2);
  if (names.size() > limits::heuristic_features) {
    throw Error(ErrorCode::limit_exceeded, "{}: there are {} features, and the limit is {}", place,
                names.size(), limits::heuristic_features);
  }

  std::vector<Column> ordered;
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(declared, name, &Column::name);
    if (std::ranges::count(names, name) > 1 || found == declared.end()) {
      throw Error(ErrorCode::wrong_format, "{}: the column {} is repeated, or not in the metadata",
                  place, detail::quote(name));
    }
    ordered.push_back(std::move(*found));
    declared.erase(found);
  }
  if (!declared.empty()) {
    throw Error(ErrorCode::wrong_format, "{}: the metadata's feature {} has no column", place,
                detail::quote(declared.front().name));
  }
  return ordered;
}

}  // namespace

std::vector<std::string_view> split_fields(std::string_view line) {
  std::vector<std::string_view> fields;
  fields.reserve(std::ranges::count(line, ',') + 1);
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find(',', start), line.size());
    fields.push_back(detail::trim(line.substr(start, end - start)));
    start = end + 1;
  }
  return fields;
}

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const char* last = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), last, number);
  if (error != std::errc() || stop != last) return std::nullopt;
  return number;
}

std::optional<double> parse_value(std::string_view text) {
  if (text == "True") return 1;
  if (text == "False") return 0;
  return parse_number(text);
}

Header read_header(std::string_view first_line, LogLines& lines) {
  if (!first_line.starts_with('{')) {
    throw Error(ErrorCode::wrong_format,
                "{}: a heuristic log is UTF-8 text that starts with a line of JSON, not with {}",
                lines.place(), detail::quote(first_line.substr(0, 40)));
  }
  if (first_line.find('\r') != std::string_view::npos) {
    throw Error(ErrorCode::wrong_format, "{}: the lines end in a bare CR; save it with LF or CRLF",
                lines.place());
  }
  check_header_size(first_line.size(), lines);
  const std::size_t first_size = first_line.size();
  const std::string place = lines.place();
  Metadata metadata = parse_json_line(first_line, place);
  const std::string_view names = lines.next().value_or("");
  check_header_size(first_size + names.size(), lines);
  metadata.columns = order_columns(std::move(metadata.columns), names, lines.place());
  return {place, std::move(metadata)};
}

std::optional<Header> read_first_header(LogLines& lines) {
  const auto first_line = lines.next();
  if (!first_line && lines.unfinished().empty()) return std::nullopt;
  return read_header(first_line ? *first_line : lines.unfinished(), lines);
}

std::string header_text(const Metadata& metadata) {
  std::vector<std::string> numerical;
  std::vector<std::string> categorical;
  std::string names;
  for (const Column& column : metadata.columns) {
    (column.categorical ? categorical : numerical).push_back(json_string(column.name));
    names += column.name + ',';
  }
  return fmt::format(R"({{"shared_memory": {}, "device_capa": [{}], "name": {}, )"
                     R"("numerical_features": [{}], "categorical_features": [{}]}})"
                     "\n{}{}\n",
                     metadata.shared_memory, fmt::join(metadata.capability, ", "),
                     json_string(metadata.name), fmt::join(numerical, ", "),
                     fmt::join(categorical, ", "), names, last_columns);
}

}  // namespace preheat::heuristic
