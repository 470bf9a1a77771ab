#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/detail/core/fmt.hpp>

namespace preheat {

/// What a save put into a bundle, or a load took out of one. Prints with fmt.
struct PREHEAT_API CacheInfo {
  struct Item {
    std::string key{};
    std::uint64_t size = 0;

    friend bool operator==(const Item&, const Item&) = default;
  };
  /// Each type's items, sorted by key. No type is listed without items.
  using Items = std::map<ArtifactType, std::vector<Item>>;

  Items artifacts{};
  /// What was gone from its store at a save, or did not stay in it after a load.
  Items missing{};

  std::vector<std::string> keys(ArtifactType type) const;

  bool empty() const noexcept { return artifacts.empty(); }
  std::size_t count() const noexcept { return count_of(artifacts); }

  /// The bytes of all content, before deduplication and compression.
  std::uint64_t size() const noexcept {
    std::uint64_t total = 0;
    for (const auto& [type, items] : artifacts) total += size_of(items);
    return total;
  }

  static std::size_t count_of(const Items& all) noexcept {
    std::size_t count = 0;
    for (const auto& [type, items] : all) count += items.size();
    return count;
  }

  static std::uint64_t size_of(const std::vector<Item>& items) noexcept {
    std::uint64_t total = 0;
    for (const Item& item : items) total += item.size;
    return total;
  }

  /// As in `3 artifacts, 1.5 MiB`.
  std::string summary() const;

  /// Names the first few that are missing, as in `pgo "a", pgo "b" and 7 more`.
  std::string missing_summary() const;

  /// The summary, and then a line for each artifact.
  std::string to_string() const;

  friend bool operator==(const CacheInfo&, const CacheInfo&) = default;
};

/// A bundle in memory, and what it holds.
struct Serialized {
  Bytes blob;
  CacheInfo info;
};

}  // namespace preheat

template <>
struct fmt::formatter<preheat::CacheInfo> : preheat::detail::ToStringFormatter {};
