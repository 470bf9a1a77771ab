#pragma once

#include <optional>
#include <variant>

#include <preheat/artifact_manager.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/detail/store/artifact_list.hpp>
#include <preheat/detail/store/lock_table.hpp>
#include <preheat/detail/store/shared_failures.hpp>
#include <preheat/detail/store/tiers.hpp>
#include <preheat/store/disk_cache.hpp>

namespace preheat::detail {

/// All that an `ArtifactManager` holds.
class ManagerParts {
 public:
  explicit ManagerParts(const Config& config);

  /// The entry, if the list holds its content and the mode serves that.
  std::shared_ptr<const Entry> listed_content(ArtifactType type, const Key& key) {
    return settings.mode == Mode::refresh ? nullptr : list.content_of(type, key);
  }

  FileDigests file_digests() const { return {folder ? &*folder : nullptr, tiers.writes()}; }

  Lookup lookup(const Key& key, const AcceptEntry& accept, Lookup::InputRule rule) const {
    return {key, accept, rule, file_digests()};
  }

  /// A hit from the list or a tier, which is then listed.
  std::optional<Tiers::Hit> find(ArtifactType type, Lookup& lookup, Tiers::Attempt attempt,
                                 const LeaseRequest* request = nullptr);

  /// As `find` in all tiers, for a caller who will not wait.
  std::optional<Entry> get(ArtifactType type, Lookup lookup);

  std::vector<EntryInfo> list_subject(ArtifactType type, std::string_view subject);
  /// The keys under which this machine keeps the results of `key` for earlier inputs.
  std::vector<Key> variants_of(ArtifactType type, const Key& key);
  Explanation explain(ArtifactType type, const Key& key);
  /// Logs the explanation, if the settings ask for that.
  void explain_miss(ArtifactType type, const Key& key);

  /// Stores, shares and lists the entry, as `Tiers::share` leaves it. Returns whether the type's
  /// store took it.
  bool keep(ArtifactType type, Entry& entry, const AcceptEntry& accept = {},
            Lease* lease = nullptr);

  /// Stores and shares the result of earlier inputs. It is listed only if this process used it.
  void keep_earlier(ArtifactType type, const Key& key, Entry& variant);

  /// The disk cache, if it is the type's store.
  DiskCache* disk_of(ArtifactType type) {
    return disk && tiers.local(type) == &*disk ? &*disk : nullptr;
  }

  /// What `change(disk)` says. False if it fails, or if the type has no disk cache to write to.
  template <class Change>
  bool change_disk(ArtifactType type, Change change) {
    return disk_of(type) != nullptr && tiers.writes() &&
           tiers.guard(type, Tier::local, Tiers::Step::write, [&] { return change(*disk); });
  }

  /// Throws if the trusted keys could not be read, so that no bundle is used without them.
  const Trust& trust() const {
    if (const auto* failure = std::get_if<Error>(&keys)) throw Error(*failure);
    return std::get<Trust>(keys);
  }

  Settings settings;
  const std::variant<Trust, Error> keys;
  const std::optional<CacheFolder> folder;
  Reporter reporter;
  std::optional<DiskCache> disk;
  Tiers tiers;
  LockTable locks;
  SharedFailures failures;
  ArtifactList list;
  WarnOnce tuning_overruled;
};

}  // namespace preheat::detail
