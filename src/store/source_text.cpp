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

void add_name(std::set<std::string>& names, std::string name) {
  if (!name.empty()) names.insert(std::move(name));
}

/// Reads the rest of an `#if`, `#elif` or `#define`.
void scan_expression(std::string_view text, IncludedNames& names) {
  const std::string lowered = lower_case(text);
  for (auto at = lowered.find("has_include"); at != std::string::npos;
       at = lowered.find("has_include", at + 1)) {
    const std::string_view rest =
        without_leading(without_leading(text.substr(at), "_acdehilnstuxACDEHILNSTUX"), line_spaces);
    if (!rest.starts_with('(')) continue;
    std::string name = header_name_at(without_leading(rest.substr(1), line_spaces));
    names.has_computed_probe |= name.empty();
    add_name(names.probed, std::move(name));
  }
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at - 1] != '(' && text[at - 1] != ' ' && text[at - 1] != '\t') continue;
    std::string name = header_name_at(text.substr(at));
    // An absolute path there is more likely that of a device or a program.
    if (name.find_first_of(" \\") == std::string::npos && !name.starts_with('/'))
      add_name(names.literals, std::move(name));
  }
}

void scan_directive(std::string_view text, IncludedNames& names) {
  const std::string_view after_word = without_leading(text, "abcdefghijklmnopqrstuvwxyz_");
  const std::string_view word = text.substr(0, text.size() - after_word.size());
  const std::string_view rest = without_leading(after_word, line_spaces);
  if (word == "include" || word == "include_next" || word == "import" || word == "embed") {
    add_name(rest.starts_with('"') ? names.quoted : names.angled, header_name_at(rest));
    names.has_computed_include |= !rest.starts_with('"') && !rest.starts_with('<');
  } else if (word == "if" || word == "elif" || word == "define") {
    scan_expression(rest, names);
  }
}

/// Finds what the preprocessor does not report: the assembler's own files, and the time.
void scan_code(std::string_view line, IncludedNames& names) {
  for (const std::string_view directive : {".incbin", ".include "}) {
    for (auto at = line.find(directive); at != std::string_view::npos;
         at = line.find(directive, at + 1)) {
      std::string name =
          header_name_at(without_leading(line.substr(at + directive.size()), line_spaces));
      if (name.ends_with('\\')) name.pop_back();
      if (name.empty() && directive == ".incbin") names.untracked = "an .incbin with no plain name";
      add_name(names.embedded, std::move(name));
    }
  }
  for (const char* macro : {"__TIME__", "__DATE__", "__TIMESTAMP__"}) {
    if (line.find(macro) != std::string_view::npos) names.untracked = macro;
  }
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
  rules = without_byte_order_mark(rules);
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
  IncludedNames names;
  while (!source.empty()) {
    std::size_t end = 0;
    const auto is_continued = [&] { return trim(source.substr(0, end)).ends_with('\\'); };
    do {
      end = std::min(source.find('\n', end), source.size() - 1) + 1;
    } while (end < source.size() && is_continued());
    const std::string_view line = without_leading(source.substr(0, end), line_spaces);
    source.remove_prefix(end);

    if (const auto mark = line.find('#'); mark != std::string_view::npos) {
      scan_directive(without_leading(line.substr(mark + 1), line_spaces), names);
    }
    const bool is_comment = line.starts_with("//") || line.starts_with("* ") ||
                            (line.starts_with("/*") && line.find("*/") == std::string_view::npos);
    if (!is_comment) scan_code(line, names);
  }
  return names;
}

}  // namespace preheat::detail
