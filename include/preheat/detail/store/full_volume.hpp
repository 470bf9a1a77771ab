#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include <preheat/detail/store/cache_folder.hpp>

namespace preheat::detail {

/// Returns false if that gains no room, as for an entry with a second link, which stays, or one in
/// a lower layer of overlayfs. One that is gone counts, so that writers who fail together evict
/// once.
inline bool evict_for_room(const CacheFolder& cache, const std::string& path) {
  const auto status = status_of(path, Links::refuse);
  if (!status) return true;
  if (status->links > 1) return false;
  const auto free_bytes = [&] {
    std::error_code unknown;
    return std::filesystem::space(cache.path, unknown).free;
  };
  // Other file systems may free the room a moment later.
  const bool is_layered = File::open(cache.path, File::Access::read).is_on_overlay();
  const std::uint64_t before = free_bytes();
  return !remove_file(path) || !is_layered || free_bytes() > before;
}

/// Frees `lacking` bytes on a cache's volume, and a sixteenth of the cache besides, so that the
/// next puts need no scan. Returns false, and evicts nothing, if the whole cache would not be
/// enough. Also returns false, and stops, at an entry whose eviction gains nothing.
///
/// The type that takes the most gives up its least recently used entries, so that a few engines
/// never cost all tuning results. It writes nothing: the ledgers find out by themselves.
inline bool free_volume(const CacheFolder& cache, std::uint64_t lacking, Time now,
                        const std::function<void(ArtifactType, std::uint64_t)>& on_eviction) {
  struct Holding {
    TypeFolder folder;
    std::vector<EntryFile> oldest_last;
    std::uint64_t size = 0;
  };
  std::vector<Holding> holdings;
  std::uint64_t total = 0;
  for (const ArtifactType& type : cache.types()) {
    Holding holding{cache.of(type), cache.of(type).scan(now)};
    holding.folder.sweep();
    std::ranges::reverse(holding.oldest_last);
    for (const EntryFile& file : holding.oldest_last) holding.size += file.charge;
    total += holding.size;
    holdings.push_back(std::move(holding));
  }
  if (total < lacking) return false;

  const std::uint64_t wanted = std::min(total, lacking + total / 16);
  for (std::uint64_t freed = 0; freed < wanted;) {
    Holding& largest = *std::ranges::max_element(holdings, {}, &Holding::size);
    const EntryFile file = largest.oldest_last.back();
    largest.oldest_last.pop_back();
    if (!evict_for_room(cache, largest.folder.entry(file.id))) return false;
    on_eviction(largest.folder.type(), file.charge);
    largest.size -= file.charge;
    freed += file.charge;
  }
  return true;
}

}  // namespace preheat::detail
