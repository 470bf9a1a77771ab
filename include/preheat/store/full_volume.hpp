#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <preheat/store/cache_folder.hpp>

namespace preheat::detail {

/// Frees `lacking` bytes on a cache's volume, and a sixteenth of the cache besides, so that the
/// next puts need no scan. Returns false, and evicts nothing, if the whole cache would not be
/// enough.
///
/// The type that takes the most gives up its least recently used entries, so that a few engines
/// never cost all tuning results. It writes nothing: the ledgers find out by themselves.
inline bool free_volume(const CacheFolder& cache, std::uint64_t lacking, Time now) {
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
    // One that is already gone counts too, so that writers who fail together evict only once.
    remove_file(largest.folder.entry(file.id));
    largest.size -= file.charge;
    freed += file.charge;
  }
  return true;
}

}  // namespace preheat::detail
