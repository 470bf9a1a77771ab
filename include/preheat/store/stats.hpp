#pragma once

#include <chrono>
#include <cstdint>
#include <map>

namespace preheat {

/// What one tier did for one type of artifact.
struct Counts {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t errors = 0;
  /// The compile times of the hits, summed.
  std::chrono::nanoseconds time_saved{};

  Counts& operator+=(const Counts& other) {
    hits += other.hits;
    misses += other.misses;
    errors += other.errors;
    time_saved += other.time_saved;
    return *this;
  }

  friend bool operator==(const Counts&, const Counts&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & hits & misses & errors & time_saved;
  }
};

/// The places where a lookup goes, in order.
enum class Tier : std::uint8_t {
  local,  ///< The type's disk cache, or the store that replaces it.
  bundles,
  remote,
};

/// How full one type's disk cache is.
struct Usage {
  std::uint64_t entries = 0;
  std::uint64_t size = 0;  ///< What the entries take on disk.
  std::uint64_t limit = 0;
};

/// One type's cache, with the counts of all processes that have used its folder.
struct Stats {
  Usage usage{};
  /// Only the tiers that have been asked.
  std::map<Tier, Counts> tiers{};

  /// A hit in any tier is a hit, and a miss is one in all.
  Counts total() const {
    Counts sum;
    for (const auto& [tier, counts] : tiers) sum += counts;
    // Every lookup starts at the local tier.
    const Counts local = tiers.contains(Tier::local) ? tiers.at(Tier::local) : Counts{};
    const std::uint64_t lookups = local.hits + local.misses;
    sum.misses = lookups > sum.hits ? lookups - sum.hits : 0;
    return sum;
  }
};

}  // namespace preheat
