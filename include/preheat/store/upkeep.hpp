#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/progress.hpp>
#include <preheat/store/disk_cache.hpp>

// Looking after a disk cache. All of it is safe while others use the cache, and writes nothing, so
// it works on a full disk.

namespace preheat {

struct TrimOptions {
  /// Removes the least recently used entries until the rest take at most this.
  std::optional<std::uint64_t> size{};
  /// Removes the entries that have not been used for this long.
  std::optional<std::chrono::milliseconds> age{};
  Progress progress{};
};

struct Removed {
  std::uint64_t entries = 0;
  std::uint64_t size = 0;
};

/// Also sweeps up what killed writers left.
PREHEAT_API Removed trim(const DiskCache& cache, ArtifactType type, const TrimOptions& options);

/// Removes every entry of the type, and its counts.
PREHEAT_API Removed clear(const DiskCache& cache, ArtifactType type, const Progress& progress = {});

struct Damage {
  std::string path{};
  std::string cause{};
};

struct Verified {
  std::uint64_t entries = 0;
  std::vector<Damage> damaged{};
};

struct VerifyOptions {
  bool remove_damaged = true;
  Progress progress{};
};

/// Checks every byte of the type's entries, without counting them as used. Throws if one cannot
/// be read at all.
PREHEAT_API Verified verify(const DiskCache& cache, ArtifactType type,
                            const VerifyOptions& options = {});

}  // namespace preheat
