#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <preheat/detail/core/lock_file.hpp>
#include <preheat/detail/store/cache_folder.hpp>
#include <preheat/store/stats.hpp>

namespace preheat::detail {

/// Counts by `Tier`.
using TierCounts = std::array<Counts, 3>;

inline void add_counts(TierCounts& sum, const TierCounts& more) {
  for (std::size_t tier = 0; tier < sum.size(); ++tier) sum.at(tier) += more.at(tier);
}

/// A file of counts that one thread at a time writes, and that passes to another process when this
/// one ends. A type's counts are the sum of its tallies.
class Tally {
 public:
  using Clock = std::chrono::steady_clock;

  /// Takes a free tally of this host's, or makes one. Throws an `Error` if it cannot.
  explicit Tally(const TypeFolder& folder);

  /// Returns false, and adds nothing, if the file has been removed. Throws an `Error` if it cannot
  /// be written.
  bool add(const TierCounts& counts, Clock::time_point now);

  static std::vector<std::string> paths_in(const TypeFolder& folder);
  /// Zeros if the file is gone or damaged.
  static TierCounts read(const std::string& path);

 private:
  struct Record {
    std::array<char, 8> magic = {'p', 'r', 'e', 'h', 'e', 'a', 't', 'T'};
    TierCounts counts{};
  };

  static std::optional<Record> read_record(const File& file);
  void take_free_file(const TypeFolder& folder);
  void absorb_abandoned(const TypeFolder& folder);

  std::optional<LockFile> lock_;
  std::uint64_t inode_ = 0;
  Record record_;
  Clock::time_point checked_;
  /// Holds null if the file cannot be mapped.
  std::optional<std::shared_ptr<void>> mapped_;
};

}  // namespace preheat::detail
