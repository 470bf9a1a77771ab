// The calls of ArtifactManager that concern the remote tier.

#include <algorithm>
#include <atomic>
#include <utility>

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/core/progress.hpp>

#include "parts.hpp"

namespace preheat {
namespace {

using Fetched = std::vector<std::optional<Entry>>;

void keep_fetched(detail::Tiers& tiers, ArtifactType type, Fetched fetched,
                  const detail::Download& download) {
  std::vector<Entry> entries;
  for (auto& entry : fetched) {
    if (!entry) continue;
    if (download.has_stored(*entry)) {
      tiers.keep(type, *entry, download);
    } else {
      entries.push_back(std::move(*entry));
    }
  }
  if (!entries.empty()) tiers.put_many(type, entries);
}

/// How many keys to ask for next. Only the last batch tells how large their entries may be.
std::size_t batch_after(const Fetched& last) {
  constexpr std::size_t most_keys = 64;
  constexpr std::size_t growth = 8;
  constexpr std::uint64_t usual_bytes = 16 << 20;
  std::uint64_t bytes = 1;
  for (const auto& entry : last) bytes += entry ? entry->content.size() : 0;
  return std::clamp<std::uint64_t>(usual_bytes * last.size() / bytes, 1,
                                   std::min(most_keys, growth * last.size()));
}

/// Copies entries from the remote to this machine. While one lane stores, another fetches.
void fetch(detail::Tiers& tiers, detail::RemoteTier& remote, ArtifactType type,
           std::span<const Key> keys, const Progress& progress) {
  // Enough to keep the network and the disk both busy, without overloading the server.
  constexpr std::size_t most_lanes = 4;
  constexpr std::uint64_t ticks_per_key = 1000;
  detail::ProgressCounter counter(progress, keys.size() * ticks_per_key);
  std::atomic<std::size_t> next = 0;
  detail::parallel_for(std::min(most_lanes, keys.size()), [&](std::size_t /*lane*/) {
    std::size_t batch = 1;
    for (std::size_t at = 0; (at = next.fetch_add(batch)) < keys.size();) {
      for (const std::size_t end = std::min(at + batch, keys.size()); at < end;) {
        std::uint64_t ticks = 0;
        const auto advance_to = [&](std::uint64_t reached) {
          if (reached > ticks) counter.add(reached - std::exchange(ticks, reached));
        };
        detail::Download download(tiers.local(type), [&](std::uint64_t done, std::uint64_t total) {
          advance_to(done * ticks_per_key / total);
        });
        Fetched fetched =
            remote.find_some(type, keys.subspan(at, std::min(batch, end - at)), download);
        at += fetched.size();
        advance_to(fetched.size() * ticks_per_key);
        // Any engine may be huge, and a user's own store need not refuse a batch of them.
        if (type != ArtifactType::engine) batch = batch_after(fetched);
        keep_fetched(tiers, type, std::move(fetched), download);
      }
    }
  });
}

}  // namespace

void ArtifactManager::set_remote(std::shared_ptr<Store> store) {
  parts_->tiers.set_remote(std::move(store));
}

std::vector<Key> ArtifactManager::prefetch(ArtifactType type, std::span<const Key> keys,
                                           const Progress& progress) {
  detail::Tiers& tiers = parts_->tiers;
  const auto is_here = [&](const Key& key) { return tiers.has(type, key); };
  std::vector<Key> lacking(keys.begin(), keys.end());
  std::erase_if(lacking, is_here);

  detail::RemoteTier* remote = tiers.writes() && tiers.local(type) ? tiers.remote() : nullptr;
  if (remote == nullptr || !remote->reads()) return lacking;
  fetch(tiers, *remote, type, lacking, progress);
  std::erase_if(lacking, is_here);
  return lacking;
}

const Trust& ArtifactManager::trust() const { return parts_->trust(); }

bool ArtifactManager::flush_uploads() {
  detail::RemoteTier* remote = parts_->tiers.remote();
  return remote == nullptr || remote->flush(settings().upload_wait);
}

}  // namespace preheat
