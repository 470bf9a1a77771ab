#pragma once

#include <optional>
#include <variant>

#include <preheat/artifact_manager.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/store/artifact_list.hpp>
#include <preheat/store/counters.hpp>
#include <preheat/store/disk_cache.hpp>
#include <preheat/store/lock_table.hpp>
#include <preheat/store/tiers.hpp>

namespace preheat {

class ArtifactManager::Parts {
 public:
  explicit Parts(const Config& config);

  /// The entry, if the list holds its content and the mode serves that.
  std::shared_ptr<const Entry> listed_content(ArtifactType type, const Key& key) {
    return settings.mode == Mode::refresh ? nullptr : list.content_of(type, key);
  }

  /// A hit from the list or a tier, which is then listed.
  std::optional<Entry> find(ArtifactType type, const Key& key, const AcceptEntry& accept,
                            detail::Tiers::Attempt attempt,
                            std::unique_ptr<Lease>* lease = nullptr);

  /// Stores, shares and lists the entry, as `Tiers::share` leaves it. Returns whether the type's
  /// store took it.
  bool keep(ArtifactType type, Entry& entry, const AcceptEntry& accept = {},
            Lease* lease = nullptr);

  /// The disk cache, if it is the type's store.
  DiskCache* disk_of(ArtifactType type) {
    return disk && tiers.local(type) == &*disk ? &*disk : nullptr;
  }

  /// What `change(disk)` says. False if it fails, or if the type has no disk cache to write to.
  template <class Change>
  bool change_disk(ArtifactType type, Change change) {
    return disk_of(type) != nullptr && tiers.writes() &&
           tiers.guard(type, Tier::local, detail::Tiers::Step::write,
                       [&] { return change(*disk); });
  }

  /// Throws if the trusted keys could not be read, so that no bundle is used without them.
  const Trust& trust() const {
    if (const auto* failure = std::get_if<Error>(&keys)) throw Error(*failure);
    return std::get<Trust>(keys);
  }

  Settings settings;
  const std::variant<Trust, Error> keys;
  std::optional<DiskCache> disk;
  detail::Counters counters;
  detail::Tiers tiers;
  detail::LockTable locks;
  detail::ArtifactList list;
  detail::WarnOnce tuning_overruled;
};

}  // namespace preheat
