#pragma once

#include <string>
#include <string_view>

#include <preheat/core/error.hpp>

// Telling URLs from paths, where a user may give either.

namespace preheat::detail {

/// Whether the text starts with a scheme and `://`.
inline bool is_url(std::string_view text) {
  const std::size_t end =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+");
  return end != 0 && end != std::string_view::npos && text.substr(end).starts_with("://");
}

/// What messages call a path or a URL: the latter without its login and its options.
inline std::string shown_name(std::string_view text) {
  if (!is_url(text)) return std::string(text);
  const std::string scheme(text.substr(0, text.find("://") + 3));
  text.remove_prefix(scheme.size());
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    // An unescaped character has moved a secret, which may now be on either side.
    if (text.find_first_of("/?#") < at) return scheme + "...";
    text.remove_prefix(at + 1);
  }
  return scheme + std::string(text.substr(0, text.find_first_of("?#&;")));
}

/// Throws an `Error` if a path that must be local is a URL. `verb` is `read` or `write`.
inline void refuse_url(std::string_view verb, std::string_view path) {
  if (!is_url(path)) return;
  throw Error(ErrorCode::invalid_argument, "cannot {} {}: only a bundle may be at a URL", verb,
              shown_name(path));
}

}  // namespace preheat::detail
