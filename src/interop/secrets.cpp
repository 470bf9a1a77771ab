#include <cctype>
#include <cstring>
#include <optional>

#include <preheat/core/error.hpp>
#include <preheat/interop/secrets.hpp>

namespace preheat::detail {
namespace {

/// What follows the first `needle` in `text`. On binary data `memmem` far outruns `find`.
std::optional<std::string_view> text_after(std::string_view needle, std::string_view text) {
  const void* found = memmem(text.data(), text.size(), needle.data(), needle.size());
  if (found == nullptr) return std::nullopt;
  return text.substr(static_cast<const char*>(found) - text.data() + needle.size());
}

bool is_secret(std::string name, std::string_view value) {
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  const bool sounds_secret =
      (has("TOKEN") && !has("TOKENIZ")) || has("SECRET") || has("PASSWORD") || has("API_KEY");

  // MAX_TOKENS=131072, USE_TOKEN=true and TOKEN_FILE=/run/token are settings.
  const bool is_count = has("TOKENS") && value.find_first_not_of("0123456789") == std::string::npos;
  const bool is_switch = value.size() < 2 || value == "true" || value == "false" ||
                         value == "True" || value == "False";
  const bool is_place = value.starts_with('/') && (has("_FILE") || has("_PATH") || has("_DIR"));
  return sounds_secret && !is_count && !is_switch && !is_place;
}

[[noreturn]] void refuse_secret(std::string_view holder, std::string_view name) {
  throw Error(ErrorCode::invalid_argument,
              "{} holds the value of {}, which is a secret; compile again without that variable",
              quote_if_needed(holder), quote_if_needed(name));
}

}  // namespace

SecretGuard::SecretGuard(const Variables& environment) {
  // A shorter value turns up in any large file by chance.
  constexpr std::size_t shortest = 6;
  for (const auto& [name, value] : environment) {
    const std::string_view bare = trim(value);
    if (bare.size() >= shortest && is_secret(name, bare)) secrets_.emplace(name, bare);
  }
}

void SecretGuard::check(std::string_view holder, std::string_view content) const {
  for (const auto& [name, value] : secrets_) {
    if (text_after(value, content)) refuse_secret(holder, name);
  }

  // Inductor's copies read: os.environ['NAME'] = 'value'
  constexpr std::string_view assigned = "'] = '";
  while (const auto rest = text_after("os.environ['", content)) {
    content = *rest;
    const std::string_view name = content.substr(0, content.find('\''));
    if (!content.substr(name.size()).starts_with(assigned)) continue;
    const std::string_view value = content.substr(name.size() + assigned.size());
    if (is_secret(std::string(name), value.substr(0, value.find('\'')))) {
      refuse_secret(holder, name);
    }
  }
}

}  // namespace preheat::detail
