#pragma once

#include <memory>
#include <optional>
#include <string>

#include <preheat/bundle/signature.hpp>

#include "transport.hpp"

namespace preheat::detail {

struct ServerStoreOptions {
  Trust trust{};
  /// A store that signs demands signatures too: its own, and those of `trust`.
  std::optional<PrivateKey> signer{};
  /// For large uploads.
  std::string scratch_folder{};
};

/// The `Store` of entries on a server. The server's troubles throw `ErrorCode::io`, and a value
/// that fails its checks another code.
std::shared_ptr<Store> make_server_store(std::unique_ptr<Transport> transport,
                                         ServerStoreOptions options);

}  // namespace preheat::detail
