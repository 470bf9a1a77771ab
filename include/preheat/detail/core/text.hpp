#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/text.hpp>
#include <preheat/detail/core/fmt.hpp>

namespace preheat::detail {

/// Lets fmt print a class as its `to_string()`.
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  template <class T, class Context>
  auto format(const T& value, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(value.to_string(), context);
  }
};

/// As in `88,310`.
PREHEAT_API std::string format_count(std::uint64_t count);

/// As in `1 entry` and `88,310 entries`.
PREHEAT_API std::string counted(std::uint64_t count, std::string_view one, std::string_view many);

/// A user's text, fit for a message: in quotes, with control characters escaped, and shortened.
PREHEAT_API std::string quote(std::string_view text);

/// The whole text: as it is, or quoted and escaped if a terminal or a line reader would misread it.
PREHEAT_API std::string quote_if_needed(std::string_view text);

/// The text without the white space around it.
PREHEAT_API std::string_view trim(std::string_view text);

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

/// The text with A to Z lowered, whatever the locale.
PREHEAT_API std::string lower_case(std::string_view text);

/// The trimmed parts between separators, without the empty ones.
PREHEAT_API std::vector<std::string> split_list(std::string_view text, char separator);

}  // namespace preheat::detail
