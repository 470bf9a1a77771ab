#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::detail {

/// The number that all of `text` spells.
template <class Integer>
std::optional<Integer> whole_number(std::string_view text, int base = 10) {
  Integer value{};
  const char* first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), value, base);
  if (error != std::errc() || end != first + text.size()) return std::nullopt;
  return value;
}

inline bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("-._~").find(c) != std::string_view::npos;
}

/// Escapes all but unreserved characters and those in `kept`, as RFC 3986 and SigV4 both ask.
inline std::string percent_encode(std::string_view text, std::string_view kept = "") {
  std::string encoded;
  for (const char c : text) {
    if (is_unreserved(c) || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

/// `scheme://user:password@host:port/path?option=value&...`, with its escapes decoded.
///
/// A typing mistake can move a secret into any part, so no error repeats any part.
class Url {
 public:
  /// Errors call the URL `name`.
  Url(std::string_view text, std::string name) : name_(std::move(name)) {
    text = trim(text);
    const std::size_t scheme_end = text.find("://");
    if (scheme_end == std::string_view::npos) refuse("does not start with a scheme and ://");
    for (const char c : text.substr(0, scheme_end)) scheme += c >= 'A' && c <= 'Z' ? lower(c) : c;
    text.remove_prefix(scheme_end + 3);

    const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
    std::string_view rest = text.substr(authority.size());
    if (rest.find_first_of("@#") != std::string_view::npos) {
      refuse("has a stray @ or #; within a value, write @ / ? # as %40 %2F %3F %23");
    }
    read_authority(authority);
    read_path(cut(rest, '?'));
    while (!rest.empty()) read_option(cut(rest, '&'));
  }

  std::string scheme{};
  std::string user{};
  std::string password{};
  std::string host{};  ///< An IPv6 address has no brackets.
  std::optional<std::uint16_t> port{};
  std::string path{};  ///< With no slash at either end.

  /// The scheme, host and port: all that a message may show.
  std::string origin() const {
    const bool is_ipv6 = host.find(':') != std::string::npos;
    return fmt::format("{}://{}{}", scheme, is_ipv6 ? '[' + host + ']' : host,
                       port ? fmt::format(":{}", *port) : "");
  }

  /// The origin and the path, escaped and ending in a slash.
  std::string folder() const {
    return fmt::format("{}/{}{}", origin(), percent_encode(path, "/"), path.empty() ? "" : "/");
  }

  // Each of these removes the option that it reads.

  std::optional<std::string> take(const std::string& option) {
    known_ += (known_.empty() ? "" : ", ") + option;
    auto node = options_.extract(option);
    return node ? std::optional(std::move(node.mapped().value)) : std::nullopt;
  }
  std::optional<std::chrono::milliseconds> take_duration(const std::string& option) {
    return take_parsed(option, parse_duration, "a time between 1ms and 3650d, such as 500ms or 7d",
                       std::chrono::milliseconds(std::chrono::days(3650)));
  }
  std::optional<std::uint64_t> take_size(const std::string& option) {
    return take_parsed(option, parse_size, "a size such as 500MB or 5GiB", UINT64_MAX);
  }

  /// The options that nothing has taken, as they were written, after a `?`. Empty if there are
  /// none.
  std::string take_rest() {
    std::map<std::size_t, std::string> in_order;
    for (const auto& [option, given] : std::exchange(options_, {}))
      in_order[given.position] = given.written;
    std::string query;
    for (const auto& [position, written] : in_order)
      query.append(query.empty() ? "?" : "&").append(written);
    return query;
  }

  void expect_no_more_options() const {
    if (options_.empty()) return;
    refuse(known_.empty() ? "takes no options" : "has an unknown option; it takes " + known_);
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw Error(ErrorCode::invalid_argument, "{} {}", name_, fault);
  }

 private:
  struct Option {
    std::string value;
    std::string written;
    std::size_t position;
  };

  static char lower(char c) { return static_cast<char>(c - 'A' + 'a'); }

  /// Removes what comes before the first `separator`, and that too, and returns the former.
  static std::string_view cut(std::string_view& text, char separator) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
  }

  std::string decode(std::string_view text) const {
    std::string decoded(text.substr(0, text.find('%')));
    for (text.remove_prefix(decoded.size()); !text.empty();) {
      const auto byte = whole_number<std::uint8_t>(text.substr(1, 2), 16);
      if (text.size() < 3 || !byte) refuse("has a % that starts no escape; write it as %25");
      const std::string_view plain = text.substr(3, text.find('%', 3) - 3);
      (decoded += static_cast<char>(*byte)) += plain;
      text.remove_prefix(3 + plain.size());
    }
    return decoded;
  }

  void read_authority(std::string_view text) {
    if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
      std::string_view credentials = text.substr(0, at);
      user = decode(cut(credentials, ':'));
      password = decode(credentials);
      text.remove_prefix(at + 1);
    }
    const bool is_ipv6 = text.starts_with('[') && text.find(']') != std::string_view::npos;
    const std::size_t end = is_ipv6 ? text.find(']') + 1 : std::min(text.find(':'), text.size());
    host = is_ipv6 ? text.substr(1, end - 2) : text.substr(0, end);
    const auto is_allowed = [](char c) { return is_unreserved(c) || c == ':'; };
    if (host.empty() || !std::ranges::all_of(host, is_allowed)) refuse("names no valid host");
    if (end == text.size()) return;
    port = whole_number<std::uint16_t>(text.substr(end + 1));
    if (text[end] != ':' || port.value_or(0) == 0) refuse("has a port that is not 1 to 65535");
  }

  void read_path(std::string_view text) {
    const std::string decoded = decode(text);
    for (text = decoded; !text.empty();) {
      const std::string_view part = cut(text, '/');
      if (part == "." || part == "..") refuse("has . or .. in its path");
      if (!part.empty()) path.append(path.empty() ? "" : "/").append(part);
    }
  }

  void read_option(std::string_view text) {
    if (text.empty()) return;
    const std::string written(text);
    const std::string option = decode(cut(text, '='));
    if (!options_.emplace(option, Option{decode(text), written, options_.size()}).second)
      refuse("gives an option twice");
  }

  template <class T>
  std::optional<T> take_parsed(const std::string& option,
                               T (*parse)(std::string_view, std::string_view),
                               std::string_view wanted, T most) {
    const auto text = take(option);
    if (!text) return std::nullopt;
    try {
      if (const T value = parse(option, *text); value > T{} && value <= most) return value;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its message repeats the text
    }
    refuse(fmt::format("has an option {} that is not {}", option, wanted));
  }

  std::string name_;
  std::map<std::string, Option> options_;
  std::string known_;
};

}  // namespace preheat::detail
