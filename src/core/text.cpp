#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <optional>

#include <fmt/format.h>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat {
namespace {

/// The spellings of each unit, in lower case, and its worth.
using Units = std::initializer_list<std::pair<std::vector<std::string_view>, double>>;

/// A number that is not negative, times the unit that follows it, in either case.
std::optional<std::int64_t> parse_quantity(std::string_view text, Units units) {
  text = detail::trim(text);
  double number = 0;
  const char* last = std::to_address(text.end());
  const auto [rest, error] =
      std::from_chars(std::to_address(text.begin()), last, number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;

  const std::string typed = detail::lower_case(detail::trim({rest, last}));
  for (const auto& [spellings, factor] : units) {
    if (std::ranges::count(spellings, typed) == 0) continue;
    const double quantity = number * factor;
    if (quantity >= 0 && quantity < 0x1p62) return std::llround(quantity);
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t parse_size(std::string_view name, std::string_view text) {
  const Units units = {{{"", "b"}, 1},          {{"k", "kb"}, 1e3},      {{"m", "mb"}, 1e6},
                       {{"g", "gb"}, 1e9},      {{"t", "tb"}, 1e12},     {{"ki", "kib"}, 0x1p10},
                       {{"mi", "mib"}, 0x1p20}, {{"gi", "gib"}, 0x1p30}, {{"ti", "tib"}, 0x1p40}};
  if (const auto size = parse_quantity(text, units)) return *size;
  throw Error(ErrorCode::invalid_argument, "{}={} is not a size; write it as 500MB or 5GiB", name,
              detail::quote(text));
}

std::chrono::milliseconds parse_duration(std::string_view name, std::string_view text) {
  if (detail::trim(text) == "0") return {};
  const Units units = {{{"ms", "msec"}, 1},
                       {{"s", "sec", "secs", "second", "seconds"}, 1e3},
                       {{"m", "min", "mins", "minute", "minutes"}, 60e3},
                       {{"h", "hr", "hrs", "hour", "hours"}, 3600e3},
                       {{"d", "day", "days"}, 86400e3},
                       {{"w", "week", "weeks"}, 7 * 86400e3}};
  // Added to the present, a duration must still fit a clock that counts nanoseconds.
  constexpr std::chrono::milliseconds longest = std::chrono::years(100);
  if (const auto count = parse_quantity(text, units)) {
    return std::min(std::chrono::milliseconds(*count), longest);
  }
  throw Error(ErrorCode::invalid_argument, "{}={} is not a duration; write it as 90s, 20m or 7d",
              name, detail::quote(text));
}

std::string format_size(std::uint64_t bytes) {
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  std::size_t unit = 0;
  double amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

namespace detail {

std::string format_count(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", format_count(count), count == 1 ? one : many);
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::string quote_if_needed(std::string_view text) {
  // Escaping is slow, and a listing may have a million keys.
  const auto is_plain_ascii = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!text.empty() && std::ranges::all_of(text, is_plain_ascii)) return std::string(text);
  std::string escaped = fmt::format("{:?}", text);
  const bool plain = !text.empty() && escaped.size() == text.size() + 2;
  return plain ? std::string(text) : escaped;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    const std::string_view part = trim(text.substr(start, end - start));
    if (!part.empty()) parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

}  // namespace detail
}  // namespace preheat
