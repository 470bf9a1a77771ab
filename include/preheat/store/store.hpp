#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>

namespace preheat {

/// The turn to compile one key, among all who share a store. It ends with this object, or lapses
/// soon after its holder dies. It must not outlive its store.
class PREHEAT_API Lease {
 public:
  virtual ~Lease() = default;

  /// Says that no entry will come, so that those who wait compile at once and not one by one.
  virtual void waive() noexcept {}
};

/// Says whether a hit is usable.
using AcceptEntry = std::function<bool(const Entry&)>;

enum class PutResult { stored, declined, already_there };

/// A place that holds entries by type and key: a disk cache, a bundle, a server, or your own.
///
/// Every call may come from any thread. A hit, a miss and a failure are three results: a store
/// throws when it fails, and `ArtifactManager` turns that into a miss, a warning and a count.
class PREHEAT_API Store {
 public:
  virtual ~Store() = default;

  /// The entry, with every member as it was put, its key's `record` too; nothing if it is absent.
  virtual std::optional<Entry> get(ArtifactType type, const Key& key) = 0;

  /// Stores the entry, in place of any with its key. Returns false if the store declines it,
  /// because the entry is too large or the store is read-only.
  virtual bool put(ArtifactType type, const Entry& entry) = 0;

  /// Returns whether an entry was removed.
  virtual bool remove(ArtifactType type, const Key& key) = 0;

  /// The entries of a type, in no order. Without it, the manager cannot list or explain them.
  virtual std::vector<EntryInfo> list(ArtifactType /*type*/) { return {}; }

  /// As `list`, for the keys of one subject. Override it if the store can find them by itself.
  virtual std::vector<EntryInfo> list_subject(ArtifactType type, std::string_view subject) {
    std::vector<EntryInfo> entries = list(type);
    std::erase_if(entries, [&](const EntryInfo& entry) { return entry.key.subject() != subject; });
    return entries;
  }

  /// As `get`, but the entry does not count as used.
  virtual std::optional<Entry> peek(ArtifactType type, const Key& key) { return get(type, key); }

  /// Whether there is an entry, which need not be read or verified.
  virtual bool contains(ArtifactType type, const Key& key) { return peek(type, key).has_value(); }

  /// As `put` for each entry, for a load. Returns whether all were stored.
  virtual bool put_many(ArtifactType type, std::span<const Entry> entries) {
    return std::ranges::all_of(entries, [&](const Entry& entry) { return put(type, entry); });
  }

  // The rest matters only to a store that serves as the remote tier.

  /// As `get` for each key, in their order. A damaged entry may count as absent. If the entries are
  /// together too large to hold, it may throw `ErrorCode::limit_exceeded`, and is asked for fewer.
  virtual std::vector<std::optional<Entry>> get_many(ArtifactType type, std::span<const Key> keys) {
    std::vector<std::optional<Entry>> entries;
    entries.reserve(keys.size());
    for (const Key& key : keys) entries.push_back(get(type, key));
    return entries;
  }

  /// As `put`, unless the key has an entry. Override it if the store can do this in one step.
  virtual PutResult put_if_absent(ArtifactType type, const Entry& entry) {
    if (contains(type, entry.key)) return PutResult::already_there;
    return put(type, entry) ? PutResult::stored : PutResult::declined;
  }

  /// Whether it serves only what a trusted key signed. With `PREHEAT_TRUST`, a remote must.
  virtual bool checks_signatures() const { return false; }

  virtual bool offers_leases() const { return false; }

  /// Null while another holds the key's lease. Called only if the store `offers_leases`.
  virtual std::unique_ptr<Lease> try_lease(ArtifactType /*type*/, const Key& /*key*/) {
    return std::make_unique<Lease>();
  }

  /// Makes the calls that are in progress fail soon, so that the program can end.
  virtual void interrupt() noexcept {}
};

}  // namespace preheat
