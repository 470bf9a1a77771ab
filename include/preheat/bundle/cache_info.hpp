#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <preheat/core/artifact.hpp>

namespace preheat {

/// What a save put into a bundle, or a load took out of one. Prints with fmt.
struct CacheInfo {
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

  std::vector<std::string> keys(ArtifactType type) const {
    std::vector<std::string> keys;
    if (const auto found = artifacts.find(type); found != artifacts.end()) {
      for (const Item& item : found->second) keys.push_back(item.key);
    }
    return keys;
  }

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
  std::string summary() const {
    return fmt::format("{}, {}", detail::counted(count(), "artifact", "artifacts"),
                       format_size(size()));
  }

  /// Names the first few that are missing, as in `pgo "a", pgo "b" and 7 more`.
  std::string missing_summary() const {
    constexpr std::size_t most_named = 5;
    std::string text;
    std::size_t seen = 0;
    for (const auto& [type, items] : missing) {
      for (const Item& item : items) {
        if (++seen > most_named) continue;
        text += fmt::format("{}{} {}", seen == 1 ? "" : ", ", type, detail::quote(item.key));
      }
    }
    if (seen > most_named) text += fmt::format(" and {} more", seen - most_named);
    return text;
  }

  /// The summary, and then a line for each artifact.
  std::string to_string() const {
    std::string text = summary();
    const auto append = [&](const Items& all, std::string_view remark) {
      for (const auto& [type, items] : all) {
        for (const Item& item : items) {
          text += fmt::format("\n  {} {} ({}){}", type, detail::quote(item.key),
                              format_size(item.size), remark);
        }
      }
    };
    append(artifacts, "");
    append(missing, " is missing");
    return text;
  }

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
