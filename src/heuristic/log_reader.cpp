#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include <fmt/format.h>

#include <preheat/core/file.hpp>
#include <preheat/core/log.hpp>
#include <preheat/heuristic/log.hpp>

#include "log_format.hpp"

namespace preheat::heuristic {
namespace {

constexpr double failed = std::numeric_limits<double>::infinity();

void warn_of_cut_line(std::string_view place, std::string_view line) {
  detail::warn("{}: the last line has no line break, so it may be cut off, and is dropped: {}",
               place, detail::quote(line));
}

/// Gathers the rows of one file after another.
class LogReader {
 public:
  explicit LogReader(Log::Feedback feedback) : feedback_(feedback) {}

  void read(const std::string& path) {
    // Not mapped: a writer that mends a cut-off line shortens the file.
    const auto file = detail::File::open(path, detail::File::Access::read);
    const auto size = file.status().size;
    const Bytes text = size > 0 ? file.read_at(0, size) : file.read_to_end();

    LogLines lines(text.view(), path);
    read_metadata(lines.next().value_or(lines.rest()), lines);
    last_values_.reset();
    while (const auto line = lines.next()) {
      // A row ends in a number, so a brace ends the header of a log that was joined on.
      const std::size_t header = line->ends_with('}') ? line->find('{') : std::string_view::npos;
      if (header == std::string_view::npos) {
        read_row(*line, lines);
        continue;
      }
      if (header > 0) warn_of_cut_line(lines.place(), line->substr(0, header));
      read_metadata(line->substr(header), lines);
    }
    const std::string_view rest = detail::trim(lines.rest());
    const bool only_feedback_in_doubt =
        split_fields(rest).size() == log_.metadata.columns.size() + 2;
    if (only_feedback_in_doubt && feedback_ == Log::Feedback::ignore) {
      read_row(rest, lines);
    } else if (!rest.empty()) {
      warn_of_cut_line(path, rest);
    }
  }

  Log take() && { return std::move(log_); }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Indices = std::unordered_map<std::string, std::uint32_t, TextHash, std::equal_to<>>;

  void read_metadata(std::string_view first_line, LogLines& lines) {
    const std::string place = lines.place();
    const Metadata found = read_header(first_line, lines);
    if (log_.metadata.columns.empty()) log_.metadata = found;
    if (found != log_.metadata) throw InconsistentMetadata(place, found, log_.metadata);
  }

  void read_row(std::string_view line, const LogLines& lines) {
    // The rows of a context mostly stand together, so few need more than this comparison.
    if (!last_values_ || !line.starts_with(*last_values_)) read_values(line, lines);
    const std::string_view tail = line.substr(last_values_->size());
    const std::size_t comma = tail.find(',');
    if (comma == std::string_view::npos || tail.find(',', comma + 1) != std::string_view::npos) {
      refuse_width(line, lines);
    }
    const std::uint32_t choice = choice_index(detail::trim(tail.substr(0, comma)), lines);
    const double feedback = read_feedback(detail::trim(tail.substr(comma + 1)), lines);

    std::vector<Log::Trial>& trials = log_.cases[last_case_].trials;
    const auto earlier = std::ranges::find(trials, choice, &Log::Trial::choice);
    if (earlier == trials.end()) {
      trials.push_back({choice, feedback});
    } else {
      earlier->feedback = std::min(earlier->feedback, feedback);
    }
  }

  void read_values(std::string_view line, const LogLines& lines) {
    const std::vector<Column>& columns = log_.metadata.columns;
    const std::vector<std::string_view> fields = split_fields(line);
    if (fields.size() != columns.size() + 2) refuse_width(line, lines);

    std::string values;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].categorical && !parse_value(fields[i])) {
        throw Error(ErrorCode::wrong_format, "{}: the numerical feature {} is {}, not a number",
                    lines.place(), detail::quote(columns[i].name), detail::quote(fields[i]));
      }
      values.append(i == 0 ? "" : ",").append(fields[i]);
    }
    const auto [entry, added] = cases_.try_emplace(values, log_.cases.size());
    if (added) log_.cases.push_back({.values = std::move(values)});
    last_case_ = entry->second;
    last_values_ = line.substr(0, line.rfind(',', line.rfind(',') - 1) + 1);
  }

  std::uint32_t choice_index(std::string_view choice, const LogLines& lines) {
    if (const auto known = choices_.find(choice); known != choices_.end()) return known->second;
    if (choice.empty())
      throw Error(ErrorCode::wrong_format, "{}: the choice is empty", lines.place());
    if (log_.choices.size() == limits::heuristic_choices) {
      throw Error(ErrorCode::limit_exceeded, "{}: there are more choices than the limit of {}",
                  lines.place(), limits::heuristic_choices);
    }
    log_.choices.emplace_back(choice);
    return choices_.emplace(choice, choices_.size()).first->second;
  }

  double read_feedback(std::string_view text, const LogLines& lines) const {
    if (feedback_ == Log::Feedback::ignore) return failed;
    const std::optional<double> feedback = parse_number(text);
    if (!feedback || *feedback < 0) {
      throw Error(ErrorCode::wrong_format,
                  "{}: the feedback {} is not a time, or inf for a failure", lines.place(),
                  detail::quote(text));
    }
    return std::isnan(*feedback) ? failed : *feedback;
  }

  [[noreturn]] void refuse_width(std::string_view line, const LogLines& lines) const {
    throw Error(ErrorCode::wrong_format,
                "{}: expected {} values joined by commas, but found {}: {}", lines.place(),
                log_.metadata.columns.size() + 2, split_fields(line).size(), detail::quote(line));
  }

  Log::Feedback feedback_;
  Log log_;
  Indices cases_;
  Indices choices_;
  /// The last row's text up to its choice, and the case that it belongs to.
  std::optional<std::string_view> last_values_;
  std::uint32_t last_case_ = 0;
};

}  // namespace

Log Log::read(const std::vector<std::filesystem::path>& paths, Feedback feedback) {
  LogReader reader(feedback);
  for (const auto& path : paths) reader.read(path);
  return std::move(reader).take();
}

Context Log::context_of(const Case& one) const {
  const std::vector<std::string_view> fields = split_fields(one.values);
  Context context;
  for (std::size_t i = 0; i < metadata.columns.size(); ++i) {
    const auto& [name, categorical] = metadata.columns[i];
    const double number = categorical ? 0 : parse_value(fields.at(i)).value();
    context.add({name, categorical, std::string(fields.at(i)), number});
  }
  return context;
}

}  // namespace preheat::heuristic
