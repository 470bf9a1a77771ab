#pragma once

#include <optional>
#include <vector>

#include <preheat/core/artifact.hpp>

namespace preheat {

/// A place that holds entries by type and key: a disk cache, a bundle, a server, or your own.
///
/// Every call may come from any thread. A hit, a miss and a failure are three results: a store
/// throws when it fails, and `ArtifactManager` turns that into a miss, a warning and a count.
class Store {
 public:
  virtual ~Store() = default;

  /// The entry, with every member as it was put; nothing if it is absent.
  virtual std::optional<Entry> get(ArtifactType type, const Key& key) = 0;

  /// Stores the entry, in place of any with its key. Returns false if the store declines it,
  /// because the entry is too large or the store is read-only.
  virtual bool put(ArtifactType type, const Entry& entry) = 0;

  /// Returns whether an entry was removed.
  virtual bool remove(ArtifactType type, const Key& key) = 0;

  /// The entries of a type, in no order.
  virtual std::vector<EntryInfo> list(ArtifactType type) = 0;

  /// As `get`, but the entry does not count as used.
  virtual std::optional<Entry> peek(ArtifactType type, const Key& key) { return get(type, key); }

  /// Whether there is an entry, which need not be read or verified.
  virtual bool contains(ArtifactType type, const Key& key) { return peek(type, key).has_value(); }
};

}  // namespace preheat
