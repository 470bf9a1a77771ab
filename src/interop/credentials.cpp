#include "credentials.hpp"

#include <algorithm>
#include <string>

#include <preheat/core/folder.hpp>
#include <preheat/core/text.hpp>

namespace preheat::detail {
namespace {

using WordList = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, WordList words) {
  return std::ranges::count(words, word) != 0;
}

bool holds_any(std::string_view text, WordList parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string_view::npos; });
}

bool is_all_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

/// `name` is in lower case, with `_` between its words.
bool sounds_secret(const std::string& name) {
  if (holds_any(name, {"token"}) && !holds_any(name, {"tokeniz"})) return true;
  if (holds_any(name,
                {"secret", "password", "passwd", "passphrase", "credential", "api_key", "apikey",
                 "access_key", "accesskey", "accountkey", "private_key", "connection_string"})) {
    return true;
  }
  // These mean other things too, so they count only as the last word: not in CACHE_KEY_TAG.
  const std::vector<std::string> words = split_list(name, '_');
  if (words.empty()) return false;
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  if (words.back() == "key")
    return !is_among(before, {"cache", "pgo", "public", "sort", "dispatch"});
  if (words.back() == "pass") {
    return !is_among(before, {"custom", "grad", "fusion", "graph", "joint", "forward", "backward"});
  }
  if (words.back() == "pwd") return !before.empty();
  return is_among(words.back(), {"psk", "pat", "pw", "auth", "authorization", "bearer", "cookie",
                                 "creds", "jwt", "sas", "sig", "signature", "webhook"});
}

bool is_secret(std::string_view typed_name, std::string_view value) {
  std::string name = lower_case(typed_name);
  std::ranges::replace(name, '-', '_');
  if (!sounds_secret(name)) return false;

  // MAX_TOKENS=131072, USE_TOKEN=true and TOKEN_FILE=/run/token are settings.
  const bool is_count = holds_any(name, {"tokens"}) && is_all_of(value, "0123456789");
  const bool is_switch =
      value.size() < 2 ||
      is_among(lower_case(value), {"true", "false", "on", "off", "yes", "no", "none"});
  const bool is_place = value.starts_with('/') &&
                        (holds_any(name, {"_file", "_path", "_dir"}) || exists(std::string(value)));
  return !is_count && !is_switch && !is_place;
}

/// `rest` is what follows a URL's `://`.
void add_login(std::string_view rest, std::vector<std::string_view>& found) {
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t colon = authority.find(':');
  std::size_t at = authority.rfind('@');
  // What follows the colon is no port, so it is a password with an unescaped slash.
  if (at == std::string_view::npos && colon != std::string_view::npos &&
      !authority.starts_with('[') && !is_all_of(authority.substr(colon + 1), "0123456789")) {
    at = rest.find('@');
  }
  if (at == std::string_view::npos) return;

  if (colon > at) {
    // A name this long is a token, as in https://TOKEN@github.com.
    constexpr std::size_t shortest_token = 20;
    if (at >= shortest_token) found.push_back(rest.substr(0, at));
    return;
  }
  const std::string_view password = rest.substr(colon + 1, at - colon - 1);
  if (password.empty()) return;
  found.push_back(rest);
  // A plain word, as in postgres:postgres@, is in many files that know nothing of the URL.
  if (!is_all_of(password, "abcdefghijklmnopqrstuvwxyz")) found.push_back(password);
  found.push_back(rest.substr(colon, password.size() + 2));
}

void add_secret_parameters(std::string_view url, std::vector<std::string_view>& found) {
  for (std::size_t start = url.find('?'); start != std::string_view::npos;
       start = url.find('&', start + 1)) {
    const std::string_view parameter = url.substr(start + 1, url.find('&', start + 1) - start - 1);
    const std::size_t equals = parameter.find('=');
    if (equals != std::string_view::npos &&
        is_secret(parameter.substr(0, equals), parameter.substr(equals + 1))) {
      found.push_back(parameter.substr(equals + 1));
    }
  }
}

}  // namespace

std::vector<std::string_view> credentials_in(std::string_view name, std::string_view value) {
  value = trim(value);
  std::vector<std::string_view> found;
  if (is_secret(name, value)) found.push_back(value);
  constexpr std::string_view after_scheme = "://";
  for (std::size_t at = 0; (at = value.find(after_scheme, at)) != std::string_view::npos;) {
    at += after_scheme.size();
    const std::string_view rest = value.substr(at, value.find_first_of(" \t\r\n\"", at) - at);
    add_login(rest, found);
    add_secret_parameters(rest, found);
  }
  return found;
}

}  // namespace preheat::detail
