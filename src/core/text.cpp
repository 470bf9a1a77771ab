#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>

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

namespace {

/// The size of the character that starts the text, or 0 unless that is UTF-8 which a terminal shows
/// as it is.
std::size_t size_of_visible_character(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= ' ' && first <= '~' ? 1 : 0;
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  char32_t code = first & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> least_of_size = {0, 0, 0x80, 0x800, 0x10000};
  // Controls, odd spaces, marks that break or turn a line, surrogates, and a byte-order mark.
  constexpr std::array<std::pair<char32_t, char32_t>, 7> hidden = {{{0x80, 0xa0},
                                                                    {0x61c, 0x61c},
                                                                    {0x2000, 0x200f},
                                                                    {0x2028, 0x202f},
                                                                    {0x205f, 0x206f},
                                                                    {0xd800, 0xdfff},
                                                                    {0xfeff, 0xfeff}}};
  const auto holds_code = [&](auto range) { return code >= range.first && code <= range.second; };
  const bool is_valid = code >= least_of_size.at(size) && code <= 0x10ffff;
  return is_valid && std::ranges::none_of(hidden, holds_code) ? size : 0;
}

/// fmt's own escaping is missing from fmt 8, and aborts on some invalid UTF-8 in fmt 9.
std::string escaped_in_quotes(std::string_view text) {
  constexpr std::string_view special = "\"\\\n\r\t";
  constexpr std::string_view letters = "\"\\nrt";
  std::string escaped = "\"";
  while (!text.empty()) {
    const std::size_t size = size_of_visible_character(text);
    if (const std::size_t at = special.find(text[0]); at != std::string_view::npos) {
      escaped += {'\\', letters[at]};
    } else if (size == 0) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      escaped += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return escaped + '"';
}

}  // namespace

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  return escaped_in_quotes(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

std::string quote_if_needed(std::string_view text) {
  // Escaping is slow, and a listing may have a million keys.
  const auto is_plain_ascii = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!text.empty() && std::ranges::all_of(text, is_plain_ascii)) return std::string(text);
  std::string escaped = escaped_in_quotes(text);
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
