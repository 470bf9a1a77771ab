#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/detail/store/guarded_remote.hpp>
#include <preheat/detail/store/patience.hpp>
#include <preheat/detail/store/uploader.hpp>

namespace preheat::detail {

/// Asks for a key's lease, for a caller who will compile on a miss.
struct LeaseRequest {
  std::unique_ptr<Lease>& lease;  ///< Set if it is granted.
  Patience& patience;
};

/// The store that hosts share. No call throws for its troubles.
class RemoteTier {
 public:
  /// `disk` is null if there is no disk cache.
  RemoteTier(std::shared_ptr<Store> store, const Settings& settings, Reporter& reporter,
             Store* disk);

  bool reads() const { return reads_; }

  std::optional<Entry> find(ArtifactType type, const Key& key, Download& download);

  bool contains(ArtifactType type, const Key& key);

  /// A result for each key, or for the first alone if the store finds the batch too large.
  std::vector<std::optional<Entry>> find_some(ArtifactType type, std::span<const Key> keys,
                                              Download& download);

  /// After a miss, waits until another host has published the entry, or the lease is this caller's.
  /// Gives neither if there are no leases to be had. The wait outlasts a short outage.
  std::optional<Entry> await(ArtifactType type, const Key& key, const AcceptEntry& accept,
                             const LeaseRequest& request, Download& download);

  /// Uploads the entry now if other hosts depend on that. A tuning result gives way to an earlier
  /// one that `accept` takes. Returns false if the upload is still to be made.
  bool publish_if_urgent(ArtifactType type, Entry& entry, const AcceptEntry& accept, Lease* lease);

  /// `local` is the store that has the entry, or null.
  void publish_later(ArtifactType type, const Entry& entry, Store* local) {
    if (uploader_) uploader_->send_later(type, entry, local);
  }

  bool flush(std::chrono::milliseconds patience) {
    return !uploader_ || uploader_->flush(patience);
  }

 private:
  GuardedRemote remote_;
  bool reads_;
  /// Only where this host may publish.
  std::optional<Uploader> uploader_;
};

}  // namespace preheat::detail
