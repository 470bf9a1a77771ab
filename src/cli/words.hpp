#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/detail/core/text.hpp>

// Reading another program's command line.

namespace preheat::cli {

using Words = std::vector<std::string>;
using Names = std::initializer_list<std::string_view>;

inline bool is_one_of(std::string_view word, Names names) {
  return std::ranges::count(names, word) != 0;
}

inline bool starts_with_one_of(std::string_view word, Names starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return word.starts_with(start); });
}

/// The words of a response file or a script, where quotes and backslashes work as in a shell.
inline std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words(1);
  char open_quote = '\0';
  text = detail::without_byte_order_mark(text);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (open_quote != '\0' ? c == open_quote : c == '"' || c == '\'') {
      open_quote = open_quote != '\0' ? '\0' : c;
    } else if (open_quote == '\0' && detail::trim({&c, 1}).empty()) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

/// The values of an option, whether each is joined to it or follows it.
inline std::vector<std::string> values_after(const std::vector<std::string>& words,
                                             std::string_view option) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) {
      values.push_back(words[++i]);
    } else if (words[i].starts_with(option)) {
      values.push_back(words[i].substr(option.size()));
    }
  }
  return values;
}

}  // namespace preheat::cli
