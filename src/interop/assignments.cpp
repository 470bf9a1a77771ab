#include <cctype>
#include <optional>
#include <string_view>

#include <preheat/core/error.hpp>
#include <preheat/interop/assignments.hpp>

namespace preheat::detail {
namespace {

bool continues_a_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Whether a name between these two texts is part of a longer name, or is only read by a shell.
bool leaves_variable_alone(std::string_view before, std::string_view after) {
  return (!before.empty() && continues_a_name(before.back())) ||
         (!after.empty() && continues_a_name(after.front())) || before.ends_with('$') ||
         (before.ends_with("${") && after.starts_with('}'));
}

/// The first word of a shell script, without its quotes. Nothing is expanded.
std::string first_shell_word(std::string_view script) {
  constexpr std::string_view separators = " \t\n;&|)";
  std::string word;
  char open_quote = 0;
  for (const char c : script) {
    if (open_quote == 0 && separators.find(c) != std::string_view::npos) break;
    if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else if (c == open_quote) {
      open_quote = 0;
    } else {
      word += c;
    }
  }
  return word;
}

/// The value in `=VALUE`, if it is spelt out.
std::optional<std::string> assigned_value(std::string_view name, std::string_view text,
                                          bool in_script) {
  if (!text.starts_with('=')) return std::nullopt;
  text.remove_prefix(1);
  std::string value = class_value(name, in_script ? first_shell_word(text) : std::string(text));
  if (value.find_first_of("$`\\*?{") != std::string::npos) return std::nullopt;
  return value;
}

void add_assignments(std::string_view word, bool is_script, const std::string& name,
                     Variables& variables) {
  for (auto at = word.find(name); at != std::string_view::npos; at = word.find(name, at + 1)) {
    const std::string_view after = word.substr(at + name.size());
    if (leaves_variable_alone(word.substr(0, at), after)) continue;
    const auto value = assigned_value(name, after, is_script || at > 0);
    if (!value || variables.try_emplace(name, *value).first->second != *value) {
      throw Error(ErrorCode::invalid_argument,
                  "cannot tell what {} will be for the command; set it outside the command", name);
    }
  }
}

}  // namespace

Variables assignments_in(const std::vector<std::string>& command) {
  Variables variables;
  bool is_script = false;
  for (const std::string& word : command) {
    for (const char* name : HostClass::variable_names)
      add_assignments(word, is_script, name, variables);
    is_script = word.starts_with('-') && word.ends_with('c');  // As in `bash -ec`.
  }
  return variables;
}

}  // namespace preheat::detail
