#include <cstring>
#include <optional>

#include <preheat/core/error.hpp>
#include <preheat/detail/interop/secrets.hpp>

#include "credentials.hpp"

namespace preheat::detail {
namespace {

/// What follows the first `needle` in `text`. On binary data `memmem` far outruns `find`.
std::optional<std::string_view> text_after(std::string_view needle, std::string_view text) {
  const void* found = memmem(text.data(), text.size(), needle.data(), needle.size());
  if (found == nullptr) return std::nullopt;
  return text.substr(static_cast<const char*>(found) - text.data() + needle.size());
}

[[noreturn]] void refuse_secret(std::string_view holder, std::string_view name) {
  throw Error(ErrorCode::invalid_argument,
              "{} holds a secret from the variable {}; compile again without that variable",
              quote_if_needed(holder), quote_if_needed(name));
}

}  // namespace

SecretGuard::SecretGuard(const Variables& environment) {
  // A shorter value turns up in any large file by chance.
  constexpr std::size_t shortest = 6;
  for (const auto& [name, value] : environment) {
    for (const std::string_view secret : credentials_in(name, value)) {
      if (secret.size() >= shortest) secrets_.emplace(secret, name);
    }
  }
}

void SecretGuard::check(std::string_view holder, std::string_view content) const {
  for (const auto& [secret, name] : secrets_) {
    if (text_after(secret, content)) refuse_secret(holder, name);
  }

  // Inductor's copies read: os.environ['NAME'] = 'value'
  constexpr std::string_view assigned = "'] = '";
  while (const auto rest = text_after("os.environ['", content)) {
    content = *rest;
    const std::string_view name = content.substr(0, content.find('\''));
    if (!content.substr(name.size()).starts_with(assigned)) continue;
    const std::string_view value = content.substr(name.size() + assigned.size());
    if (!credentials_in(name, value.substr(0, value.find('\''))).empty()) {
      refuse_secret(holder, name);
    }
  }
}

}  // namespace preheat::detail
