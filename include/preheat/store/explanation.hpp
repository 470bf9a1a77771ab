#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <preheat/core/artifact.hpp>

namespace preheat {

/// A field in which two keys differ. A side is empty if its key lacks the field.
struct FieldDifference {
  std::string name{};
  std::optional<KeyField> cached{};
  std::optional<KeyField> wanted{};

  /// As in `arch=80, not 90` or `another source`, to follow "was cached with".
  std::string to_string() const {
    const auto plain = [](std::string_view text) { return detail::quote_if_needed(text); };
    if (!cached) return fmt::format("no {}", plain(name));
    if (!wanted) return fmt::format("an extra {}", plain(name));
    if (!cached->shown || !wanted->shown || cached->shown == wanted->shown) {
      return fmt::format("another {}", plain(name));
    }
    return fmt::format("{}={}, not {}", plain(name), plain(*cached->shown), plain(*wanted->shown));
  }
};

/// The fields that differ, by name. Fields of one name are compared in their order.
inline std::vector<FieldDifference> differences(const Key& cached, const Key& wanted) {
  std::map<std::pair<std::string, std::size_t>, FieldDifference> pairs;
  const auto fill = [&](const Key& key, std::optional<KeyField> FieldDifference::* side) {
    std::map<std::string, std::size_t> seen;
    for (const KeyField& field : key.fields()) {
      FieldDifference& pair = pairs[{field.name, seen[field.name]++}];
      pair.name = field.name;
      pair.*side = field;
    }
  };
  fill(cached, &FieldDifference::cached);
  fill(wanted, &FieldDifference::wanted);

  std::vector<FieldDifference> differing;
  for (auto& [place, pair] : pairs) {
    if (pair.cached && pair.wanted && pair.cached->digest == pair.wanted->digest) continue;
    differing.push_back(std::move(pair));
  }
  return differing;
}

/// Why a key is, or is not, in a cache. Prints with fmt.
struct Explanation {
  Key wanted;
  /// The entry of the same subject that differs in the fewest fields.
  std::optional<Key> nearest{};
  std::vector<FieldDifference> differences{};
  /// If the key itself is cached, why its inputs do not hold, as in `kernel.cuh has changed`.
  std::string stale_input{};

  static Explanation among(const std::vector<EntryInfo>& entries, const Key& wanted) {
    Explanation best{wanted};
    for (const EntryInfo& entry : entries) {
      if (entry.key == wanted) {
        // Only an entry with inputs is held to the fields as well as the text.
        if (entry.key.inputs().empty() || wanted.fields().empty()) return {wanted, entry.key};
        return {wanted, entry.key, preheat::differences(entry.key, wanted)};
      }
      if (entry.key.subject() != wanted.subject()) continue;
      auto differing = preheat::differences(entry.key, wanted);
      if (!best.nearest || differing.size() < best.differences.size()) {
        best = {wanted, entry.key, std::move(differing)};
      }
    }
    return best;
  }

  /// As in `matmul was cached with arch=80, not 90`.
  std::string to_string() const {
    const std::string subject = detail::quote_if_needed(wanted.subject());
    if (!nearest) return fmt::format("nothing is cached for {}", subject);
    if (*nearest == wanted && differences.empty()) {
      return stale_input.empty() ? fmt::format("{} is cached under this very key", subject)
                                 : fmt::format("{} was cached, but {}", subject, stale_input);
    }
    if (differences.empty() || wanted.fields().empty()) {
      return fmt::format("{} was cached under another key", subject);
    }
    std::string text = subject + " was cached with ";
    for (const FieldDifference& difference : differences) {
      text += (&difference == differences.data() ? "" : "; ") + difference.to_string();
    }
    return text;
  }
};

}  // namespace preheat

template <>
struct fmt::formatter<preheat::Explanation> : preheat::detail::ToStringFormatter {};
