#include <algorithm>
#include <atomic>
#include <utility>

#include <preheat/artifact_manager.hpp>

#include "manager_parts.hpp"

namespace preheat {
namespace {

void keep_fetched(detail::Tiers& tiers, ArtifactType type,
                  std::vector<std::optional<Entry>> fetched) {
  // Each entry of a put keeps a file open.
  constexpr std::size_t most_in_a_put = 32;
  std::vector<Entry> entries;
  for (auto& entry : fetched) {
    if (entry) entries.push_back(std::move(*entry));
    if (entries.size() == most_in_a_put) tiers.put_many(type, std::exchange(entries, {}));
  }
  if (!entries.empty()) tiers.put_many(type, entries);
}

/// Copies entries from the remote to this machine. While one lane stores, another fetches.
void fetch(detail::Tiers& tiers, detail::RemoteTier& remote, ArtifactType type,
           std::span<const Key> keys) {
  // Enough to keep the network and the disk both busy, and few enough to spare the server.
  constexpr std::size_t most_lanes = 4;
  // A batch is in memory all at once.
  const std::size_t batch = type == ArtifactType::engine ? 1 : 64;
  std::atomic<std::size_t> next = 0;
  detail::parallel_for(std::min(most_lanes, (keys.size() + batch - 1) / batch), [&](std::size_t) {
    for (std::size_t at = 0; (at = next.fetch_add(batch)) < keys.size();) {
      const auto some = keys.subspan(at, std::min(batch, keys.size() - at));
      keep_fetched(tiers, type, remote.find_many(type, some));
    }
  });
}

}  // namespace

void ArtifactManager::set_remote(std::shared_ptr<Store> store) {
  if (!store) throw Error(ErrorCode::invalid_argument, "set_remote needs a store");
  parts_->tiers.set_remote(std::move(store));
}

std::vector<Key> ArtifactManager::prefetch(ArtifactType type, std::span<const Key> keys) {
  detail::Tiers& tiers = parts_->tiers;
  const auto is_here = [&](const Key& key) { return tiers.has(type, key); };
  std::vector<Key> lacking(keys.begin(), keys.end());
  std::erase_if(lacking, is_here);

  detail::RemoteTier* remote = tiers.writes() && tiers.local(type) ? tiers.remote() : nullptr;
  if (remote == nullptr || !remote->reads()) return lacking;
  fetch(tiers, *remote, type, lacking);
  std::erase_if(lacking, is_here);
  return lacking;
}

bool ArtifactManager::flush_uploads() {
  detail::RemoteTier* remote = parts_->tiers.remote();
  return remote == nullptr || remote->flush(settings().upload_wait);
}

}  // namespace preheat
