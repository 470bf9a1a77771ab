#include "choice_census.hpp"

#include <optional>

#include <preheat/detail/core/text.hpp>

#include "log_format.hpp"

namespace preheat::heuristic {
namespace {

/// Nothing for a line that is no row, such as either line of a header.
std::optional<std::string_view> choice_in(std::string_view line) {
  const std::size_t comma = line.rfind(',');
  if (comma == std::string_view::npos || !parse_number(detail::trim(line.substr(comma + 1)))) {
    return std::nullopt;
  }
  line = line.substr(0, comma);
  return detail::trim(line.substr(line.rfind(',') + 1));
}

}  // namespace

void check_choice_count(const std::string& path, std::size_t count) {
  if (count <= limits::heuristic_choices) return;
  throw Error(ErrorCode::limit_exceeded,
              "{} would have more choices than the limit of {}; offer fewer, or begin another log",
              path, limits::heuristic_choices);
}

void ChoiceCensus::check_room(const detail::File& log, std::uint64_t inode, std::uint64_t size,
                              std::span<const std::string_view> choices) {
  if (inode != inode_ || size < counted_to_) forget();
  inode_ = inode;
  if (count_with(log, size, choices) <= limits::heuristic_choices) return;
  // The file may have been rewritten in place, so only a fresh count refuses.
  forget();
  check_choice_count(log.path(), count_with(log, size, choices));
}

std::size_t ChoiceCensus::count_with(const detail::File& log, std::uint64_t size,
                                     std::span<const std::string_view> choices) {
  std::set<std::string_view> missing;
  for (const std::string_view choice : choices) {
    if (!seen_.contains(choice)) missing.insert(choice);
  }
  LogLines lines(log, counted_to_, size);
  while (!missing.empty() && seen_.size() <= limits::heuristic_choices) {
    const auto line = lines.next();
    if (!line) break;
    if (const auto choice = choice_in(*line); choice && !seen_.contains(*choice)) {
      seen_.emplace(*choice);
      missing.erase(*choice);
    }
  }
  counted_to_ = lines.offset();
  return seen_.size() + missing.size();
}

void ChoiceCensus::forget() {
  counted_to_ = 0;
  seen_.clear();
}

}  // namespace preheat::heuristic
