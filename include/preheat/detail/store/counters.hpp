#pragma once

#include <map>
#include <memory>
#include <optional>

#include <preheat/detail/store/cache_folder.hpp>
#include <preheat/store/stats.hpp>

namespace preheat::detail {

/// Counts hits, misses and errors. Each count is in a file of the cache when `add` returns, so it
/// is seen at once and survives any end of the process. Counting never waits for another caller,
/// and never throws for a file's troubles.
class Counters {
 public:
  using ByTier = std::map<Tier, Counts>;

  /// With no folder, or if it is not `writable`, the counts stay in memory.
  Counters(std::optional<CacheFolder> folder, bool writable);
  ~Counters();

  void add(ArtifactType type, Tier tier, const Counts& counts);

  /// The counts of all processes, with those that this one could not write.
  ByTier of(ArtifactType type);

  /// Tries again to write the counts that could not be written.
  void flush() noexcept;

  /// Removes the counts of all processes.
  static void clear(const TypeFolder& folder);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace preheat::detail
