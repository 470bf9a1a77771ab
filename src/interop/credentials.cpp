#include "credentials.hpp"

#include <algorithm>
#include <string>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/text.hpp>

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

bool is_plain_word(std::string_view text) { return is_all_of(text, "abcdefghijklmnopqrstuvwxyz"); }

/// `name` is in lower case, with `_` between its words.
bool is_named_as_secret(const std::string& name) {
  return (holds_any(name, {"token"}) && !holds_any(name, {"tokeniz"})) ||
         holds_any(name,
                   {"secret", "password", "passwd", "passphrase", "credential", "api_key", "apikey",
                    "access_key", "accesskey", "accountkey", "private_key", "connection_string"});
}

/// These words mean other things too, so they count only at the end: not in CACHE_KEY_TAG.
bool ends_as_secret(const std::string& name) {
  std::vector<std::string> words = split_list(name, '_');
  if (!words.empty() && is_among(words.back(), {"url", "header", "b64", "base64", "hex"}))
    words.pop_back();
  if (words.empty()) return false;
  if (words.back() == "dbpass") return true;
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
  // OUTPUT_KEY=output and AUTH=default are settings, and their values are in many files.
  constexpr std::size_t longest_word = 12;
  const bool is_word = is_plain_word(value) && value.size() <= longest_word;
  if (!is_named_as_secret(name) && (is_word || !ends_as_secret(name))) return false;

  // MAX_TOKENS=131072, USE_TOKEN=true and TOKEN_FILE=/run/token are settings.
  const bool is_count = holds_any(name, {"tokens"}) && is_all_of(value, "0123456789");
  const bool is_switch =
      value.size() < 2 ||
      is_among(lower_case(value), {"true", "false", "on", "off", "yes", "no", "none"});
  const bool is_place = value.starts_with('/') &&
                        (holds_any(name, {"_file", "_path", "_dir"}) || exists(std::string(value)));
  return !is_count && !is_switch && !is_place;
}

/// `rest` is what follows a URL's `://`. Redis takes a lone name for a password, and has no `@` in
/// paths.
void add_login(std::string_view rest, bool is_redis, std::vector<std::string_view>& found) {
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t colon = authority.find(':');
  std::size_t at = authority.rfind('@');
  // A password may have an unescaped slash. That is assumed unless a port precedes the slash.
  const std::string_view port = colon == std::string_view::npos ? "" : authority.substr(colon + 1);
  if (at == std::string_view::npos && colon != std::string_view::npos &&
      !authority.starts_with('[') && (is_redis || port.empty() || !is_all_of(port, "0123456789"))) {
    at = rest.find('@');
  }
  if (at == std::string_view::npos) return;

  if (colon > at) {
    // A name this long is a token, as in https://TOKEN@github.com.
    constexpr std::size_t shortest_token = 20;
    if (is_redis || at >= shortest_token) found.push_back(rest.substr(0, at));
    return;
  }
  const std::string_view password = rest.substr(colon + 1, at - colon - 1);
  if (password.empty()) return;
  found.push_back(rest);
  // A plain word, as in postgres:postgres@, is in many files that know nothing of the URL.
  if (!is_plain_word(password)) found.push_back(password);
  found.push_back(rest.substr(colon, password.size() + 2));
}

/// As in `host=db password=...` and `Server=db;Pwd=...`.
void add_connection_passwords(std::string_view value, std::vector<std::string_view>& found) {
  const std::string lower = lower_case(value);
  for (const std::string_view field : {"password=", "pwd="}) {
    for (std::size_t at = 0; (at = lower.find(field, at)) != std::string::npos;
         at += field.size()) {
      const std::string_view assignment = value.substr(at, value.find_first_of("; &", at) - at);
      const std::string_view password = assignment.substr(field.size());
      if (!password.empty()) found.push_back(is_plain_word(password) ? assignment : password);
    }
  }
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
  add_connection_passwords(value, found);
  constexpr std::string_view after_scheme = "://";
  for (std::size_t at = 0; (at = value.find(after_scheme, at)) != std::string_view::npos;) {
    const bool is_redis =
        value.substr(0, at).ends_with("redis") || value.substr(0, at).ends_with("rediss");
    at += after_scheme.size();
    const std::string_view rest = value.substr(at, value.find_first_of(" \t\r\n\"", at) - at);
    add_login(rest, is_redis, found);
    add_secret_parameters(rest, found);
  }
  return found;
}

}  // namespace preheat::detail
