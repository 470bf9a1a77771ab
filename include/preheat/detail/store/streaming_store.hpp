#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/detail/store/download.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

inline constexpr std::chrono::seconds default_lease_term{10};

/// What the stores of `preheat::remote` offer the remote tier beyond a user's own `Store`.
class PREHEAT_API StreamingStore : public Store {
 public:
  virtual std::optional<Entry> fetch(ArtifactType type, const Key& key, Download& download) = 0;
  virtual std::vector<std::optional<Entry>> fetch_many(ArtifactType type, std::span<const Key> keys,
                                                       Download& download) = 0;

  /// Equal for stores that publish to the same place with the same signer. Holds no secret.
  virtual std::string identity() const = 0;

  /// Whether it signs what it publishes.
  virtual bool signs() const = 0;

  /// Grows while an upload moves.
  virtual std::uint64_t upload_activity() const = 0;

  /// How many idle connections the server has dropped, as it does when it restarts.
  virtual std::uint64_t disconnections() const = 0;

  virtual std::chrono::milliseconds lease_term() const = 0;
};

}  // namespace preheat::detail
