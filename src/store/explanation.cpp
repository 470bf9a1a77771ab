#include <algorithm>
#include <map>

#include <preheat/store/explanation.hpp>

namespace preheat {

std::string FieldDifference::to_string() const {
  const auto plain = [](std::string_view text) { return detail::quote_if_needed(text); };
  if (!cached) return fmt::format("no {}", plain(name));
  if (!wanted) return fmt::format("an extra {}", plain(name));
  if (!cached->shown || !wanted->shown || cached->shown == wanted->shown) {
    return fmt::format("another {}", plain(name));
  }
  return fmt::format("{}={}, not {}", plain(name), plain(*cached->shown), plain(*wanted->shown));
}

std::vector<FieldDifference> differences(const Key& cached, const Key& wanted) {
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

Explanation Explanation::among(const std::vector<EntryInfo>& entries, const Key& wanted) {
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

std::string Explanation::to_string() const {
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

}  // namespace preheat
