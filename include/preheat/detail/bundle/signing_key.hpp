#pragma once

#include <optional>

#include <preheat/bundle/signature.hpp>
#include <preheat/core/config.hpp>

namespace preheat::detail {

/// The key that signs what this host publishes, if any. Throws an `Error` if it cannot be read.
inline std::optional<PrivateKey> signing_key_of(const Settings& settings) try {
  if (settings.signing_key.empty()) return std::nullopt;
  return PrivateKey::read(settings.signing_key);
} catch (const Error& error) {
  // The message leaves the value out, since by mistake it may be the key itself.
  throw Error(error.code(),
              "PREHEAT_SIGNING_KEY must name a file with a key from preheat keygen: {}",
              error.code() == ErrorCode::wrong_format ? "that file holds no such private key"
                                                      : "there is no such file that can be read");
}

}  // namespace preheat::detail
