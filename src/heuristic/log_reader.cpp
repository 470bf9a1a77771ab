#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include <fmt/format.h>

#include <preheat/core/digest.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/heuristic/log.hpp>

#include "log_format.hpp"

namespace preheat::heuristic {
namespace {

constexpr double failed = std::numeric_limits<double>::infinity();

void warn_of_cut_line(std::string_view place, std::string_view line) {
  detail::warn("{}: the last line has no line break, so it may be cut off, and is dropped: {}",
               place, detail::quote(line));
}

/// Leaves each case one trial of a choice: the first, with the best feedback of its runs.
void merge_repeated_runs(Log& log) {
  std::vector<std::size_t> position(log.choices.size());
  for (Log::Case& one : log.cases) {
    std::size_t kept = 0;
    for (const Log::Trial trial : one.trials) {
      std::size_t& at = position[trial.choice];
      if (at < kept && one.trials[at].choice == trial.choice) {
        one.trials[at].feedback = std::min(one.trials[at].feedback, trial.feedback);
      } else {
        at = kept++;
        one.trials[at] = trial;
      }
    }
    one.trials.resize(kept);
  }
}

/// Gathers the rows of one file after another.
class LogReader {
 public:
  explicit LogReader(Log::Feedback feedback) : feedback_(feedback) {}

  void read(const std::string& path) {
    const auto file = detail::File::open(path, detail::File::Access::read);
    LogLines lines(file);
    const std::optional<Header> first_header = read_first_header(lines);
    if (!first_header) return;
    accept(*first_header);
    while (const auto line = lines.next()) {
      // A row ends in a number, so a brace ends the header of a log that was joined on.
      const std::size_t header = line->ends_with('}') ? line->find('{') : std::string_view::npos;
      if (header == std::string_view::npos) {
        read_row(*line, lines);
        continue;
      }
      if (header > 0) warn_of_cut_line(lines.place(), line->substr(0, header));
      accept(read_header(line->substr(header), lines));
    }
    const std::string_view rest = lines.unfinished();
    const bool only_feedback_in_doubt =
        split_fields(rest).size() == log_.metadata.columns.size() + 2;
    if (only_feedback_in_doubt && feedback_ == Log::Feedback::ignore) {
      read_row(rest, lines);
    } else if (!rest.empty()) {
      warn_of_cut_line(path, rest);
    }
  }

  Log take() && {
    merge_repeated_runs(log_);
    return std::move(log_);
  }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void accept(const Header& header) {
    if (log_.metadata.columns.empty()) log_.metadata = header.metadata;
    header.expect(log_.metadata);
  }

  void read_row(std::string_view line, const LogLines& lines) {
    // The rows of a context mostly stand together, so few need more than this comparison.
    if (last_values_.empty() || !line.starts_with(last_values_)) read_values(line, lines);
    const std::string_view tail = line.substr(last_values_.size());
    const std::size_t comma = tail.find(',');
    if (comma == std::string_view::npos || tail.find(',', comma + 1) != std::string_view::npos) {
      refuse_width(line, lines);
    }
    const std::uint32_t choice = choice_index(detail::trim(tail.substr(0, comma)), lines);
    const double feedback = read_feedback(detail::trim(tail.substr(comma + 1)), lines);
    log_.cases[last_case_].trials.push_back({choice, feedback});
  }

  void read_values(std::string_view line, const LogLines& lines) {
    const std::vector<Column>& columns = log_.metadata.columns;
    const std::vector<std::string_view> fields = split_fields(line);
    if (fields.size() != columns.size() + 2) refuse_width(line, lines);

    last_values_ = line.substr(0, line.rfind(',', line.rfind(',') - 1) + 1);
    std::string values;
    values.reserve(last_values_.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].categorical && !parse_value(fields[i])) {
        throw Error(ErrorCode::wrong_format, "{}: the numerical feature {} is {}, not a number",
                    lines.place(), detail::quote(columns[i].name), detail::quote(fields[i]));
      }
      if (i > 0) values += ',';
      values += fields[i];
    }
    const auto [entry, added] = cases_.try_emplace(checksum_of(values), log_.cases.size());
    if (added) log_.cases.push_back({.values = std::move(values)});
    last_case_ = entry->second;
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
  std::unordered_map<Checksum, std::size_t> cases_;
  std::unordered_map<std::string, std::uint32_t, TextHash, std::equal_to<>> choices_;
  /// The last row's text up to its choice, and the case that it belongs to.
  std::string last_values_;
  std::size_t last_case_ = 0;
};

}  // namespace

Log Log::read(const std::vector<std::filesystem::path>& paths, Feedback feedback) {
  LogReader reader(feedback);
  for (const auto& path : paths) reader.read(path);
  Log log = std::move(reader).take();
  if (!log.metadata.columns.empty()) return log;
  if (paths.empty()) throw Error(ErrorCode::invalid_argument, "no log was named");
  throw Error(ErrorCode::wrong_format, "{}:1: the log is empty{}; collect some timings first",
              paths.front().native(), paths.size() > 1 ? ", and so are the others" : "");
}

Context Log::context_of(const Case& one) const {
  const std::vector<std::string_view> fields = split_fields(one.values);
  Context context;
  context.reserve(metadata.columns.size());
  for (std::size_t i = 0; i < metadata.columns.size(); ++i) {
    const auto& [name, categorical] = metadata.columns[i];
    const double number = categorical ? 0 : parse_value(fields.at(i)).value();
    context.add({name, categorical, std::string(fields.at(i)), number});
  }
  return context;
}

}  // namespace preheat::heuristic
