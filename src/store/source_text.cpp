#include <algorithm>
#include <utility>

#include <preheat/detail/core/text.hpp>
#include <preheat/detail/store/source_text.hpp>

namespace preheat::detail {
namespace {

constexpr std::string_view line_spaces = " \t\\\r\n";

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The name in the quotes or angle brackets that `text` starts with; empty if there is none.
std::string header_name_at(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return "";
  constexpr std::size_t longest_name = 255;
  const std::string_view rest = text.substr(1, longest_name);
  const std::size_t end = rest.find_first_of(std::string_view("\">\n\0", 4));
  return end == std::string_view::npos ? "" : std::string(rest.substr(0, end));
}

}  // namespace

std::vector<std::string> prerequisites_in(std::string_view rules) {
  std::vector<std::string> files;
  std::string word;
  bool is_past_targets = false;
  const auto end_word = [&] {
    if (is_past_targets && !word.empty() && word != "|") files.push_back(word);
    word.clear();
  };
  const auto take = [&](std::string_view start) {
    const bool matches = rules.starts_with(start);
    if (matches) rules.remove_prefix(start.size());
    return matches;
  };
  take("\xEF\xBB\xBF");
  while (!rules.empty()) {
    if (take("\\\r\n") || take("\\\n") || take("\\\r") || take(" ") || take("\t")) {
      end_word();
    } else if (take("\n") || take("\r")) {
      end_word();
      is_past_targets = false;
    } else if (!is_past_targets && take(":")) {
      word.clear();
      is_past_targets = true;
    } else if (word.empty() && rules.starts_with('#')) {
      rules.remove_prefix(std::min(rules.find_first_of("\r\n"), rules.size()));
    } else {
      const auto is_next = [&](std::string_view escape) { return rules.starts_with(escape); };
      if (std::ranges::any_of(std::array{"\\ ", "\\#", "\\:", "$$"}, is_next)) {
        rules.remove_prefix(1);
      }
      word += rules.front();
      rules.remove_prefix(1);
    }
  }
  end_word();
  return files;
}

IncludedNames IncludedNames::in(std::string_view source) {
  constexpr std::string_view word = "include";
  IncludedNames names;
  const std::string lowered = lower_case(source);
  for (auto at = lowered.find(word); at != std::string::npos; at = lowered.find(word, at + 1)) {
    const std::string_view before = std::string_view(lowered).substr(0, at);
    std::string_view after = source.substr(at + word.size());
    if (after.starts_with("_next")) after.remove_prefix(5);
    after = without_leading(after, line_spaces);

    if (before.ends_with("has_") && after.starts_with('(')) {
      names.probed.insert(header_name_at(without_leading(after.substr(1), line_spaces)));
    } else if (before.substr(0, before.find_last_not_of(line_spaces) + 1).ends_with('#')) {
      if (after.starts_with('"')) names.quoted.insert(header_name_at(after));
      if (after.starts_with('<')) names.angled.insert(header_name_at(after));
      names.has_computed |= !after.starts_with('"') && !after.starts_with('<');
    }
  }
  names.quoted.erase("");
  names.angled.erase("");
  names.probed.erase("");
  return names;
}

}  // namespace preheat::detail
