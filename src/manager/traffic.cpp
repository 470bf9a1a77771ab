// The calls of ArtifactManager that look artifacts up, store them and list them.

#include <algorithm>

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/store/tuning_rules.hpp>

#include "parts.hpp"

namespace preheat {
namespace {

using detail::LogLevel;
using detail::Tiers;

void check_content(ArtifactType type, const Entry& entry) {
  check_limits(entry);
  detail::check_tuning_content(type, entry);
}

void trace(std::string_view event, ArtifactType type, const Entry& entry) {
  if (!detail::log_enabled(LogLevel::debug)) return;
  detail::log(LogLevel::debug, "{} {} {} ({})", event, type, detail::quote(entry.key.text()),
              format_size(entry.content.size()));
}

/// Of entries with one key, the first stays.
std::vector<EntryInfo> sorted_union(std::vector<EntryInfo> entries, std::vector<EntryInfo> more) {
  std::ranges::move(more, back_inserter(entries));
  const auto text = [](const EntryInfo& entry) { return std::string_view(entry.key.text()); };
  std::ranges::stable_sort(entries, {}, text);
  entries.erase(std::ranges::unique(entries, {}, text).begin(), entries.end());
  return entries;
}

/// A variant is found only through the entry under the key itself, so that must be on this machine
/// and in a saved bundle too.
void keep_way_to_variant(detail::ManagerParts& parts, ArtifactType type, const Entry& latest) {
  const bool is_local = parts.tiers.local(type) != nullptr && parts.tiers.stays(type, latest.key);
  Store* store = is_local ? parts.tiers.local(type) : parts.tiers.put(type, latest);
  store ? parts.list.add_hit(type, latest, *store) : parts.list.add_unstored(type, latest);
}

}  // namespace

std::optional<Tiers::Hit> detail::ManagerParts::find(ArtifactType type, Lookup& lookup,
                                                     Tiers::Attempt attempt,
                                                     const LeaseRequest* request) {
  const auto listed = listed_content(type, lookup.key());
  if (listed && lookup.accepts(*listed)) {
    reporter.announce(Event::Kind::hit, type, Tier::local, *listed);
    return Tiers::Hit{*listed, nullptr, Tier::local};
  }
  auto hit = tiers.find(type, lookup, attempt, request);
  if (!hit) return std::nullopt;
  if (listed) list.remove(type, lookup.key());
  hit->store ? list.add_hit(type, hit->entry, *hit->store) : list.add_unstored(type, hit->entry);
  if (hit->entry.key != lookup.key()) keep_way_to_variant(*this, type, lookup.outdated().front());
  trace("hit", type, hit->entry);
  return hit;
}

std::optional<Entry> detail::ManagerParts::get(ArtifactType type, Lookup lookup) {
  if (auto hit = find(type, lookup, Tiers::Attempt::last)) return std::move(hit->entry);
  explain_miss(type, lookup.key());
  return std::nullopt;
}

void detail::ManagerParts::keep_earlier(ArtifactType type, const Key& key, Entry& variant) {
  Store* store = tiers.share(type, variant, {}, nullptr);
  if (store && list.contains(type, key)) list.add_stored(type, variant, *store);
}

bool detail::ManagerParts::keep(ArtifactType type, Entry& entry, const AcceptEntry& accept,
                                Lease* lease) {
  check_content(type, entry);
  if (settings.mode == Mode::off) return false;
  Store* store = tiers.share(type, entry, accept, lease);
  store ? list.add_stored(type, entry, *store) : list.add_unstored(type, entry);
  trace(store ? "stored" : "did not store", type, entry);
  return store != nullptr;
}

std::vector<EntryInfo> detail::ManagerParts::list_subject(ArtifactType type,
                                                          std::string_view subject) {
  try {
    if (disk_of(type) && tiers.writes()) disk->index_subjects(type);
  } catch (const Error& error) {
    log(LogLevel::debug, "cannot index the subjects: {}", error.what());
  }
  return sorted_union(list.contents_of(type, subject), tiers.list(type, subject));
}

std::vector<Key> detail::ManagerParts::variants_of(ArtifactType type, const Key& key) try {
  std::vector<Key> variants;
  const auto latest = tiers.local(type) ? tiers.local(type)->peek(type, key) : std::nullopt;
  if (!latest || latest->key.inputs().empty()) return variants;
  for (const EntryInfo& other : list_subject(type, key.subject())) {
    if (other.key.inputs().empty()) continue;
    const InputList own = own_input_list(other.key);
    if (own.variant_key({key.text(), other.key.fields()}, own.states) == other.key)
      variants.push_back(other.key);
  }
  return variants;
} catch (const std::exception& error) {
  log(LogLevel::debug, "{}", error.what());
  return {};
}

Explanation detail::ManagerParts::explain(ArtifactType type, const Key& key) {
  Explanation explanation = Explanation::among(list_subject(type, key.subject()), key);
  if (explanation.nearest == key) {
    FileDigests digests = file_digests();
    explanation.stale_input = stale_input_of(*explanation.nearest, digests);
  }
  return explanation;
}

void detail::ManagerParts::explain_miss(ArtifactType type, const Key& key) {
  if (!settings.explain_misses) return;
  // Whoever asks for explanations gets them, even from a logger that shows only warnings.
  log(log_enabled(LogLevel::info) ? LogLevel::info : LogLevel::warn, "miss in {}: {}", type,
      explain(type, key));
}

std::optional<Bytes> ArtifactManager::get(ArtifactType type, const Key& key) {
  auto entry = get_entry(type, key);
  return entry ? std::optional(std::move(entry->content)) : std::nullopt;
}

bool ArtifactManager::put(ArtifactType type, const Key& key, Bytes content) {
  return put_entry(type, {key, std::move(content)});
}

std::optional<Entry> ArtifactManager::get_entry(ArtifactType type, const Key& key,
                                                const AcceptEntry& accept) {
  return parts_->get(type, parts_->lookup(key, accept, detail::Lookup::InputRule::check_if_any));
}

std::optional<Entry> ArtifactManager::get_latest_entry(ArtifactType type, const Key& key) {
  return parts_->get(type, parts_->lookup(key, {}, detail::Lookup::InputRule::ignore));
}

bool ArtifactManager::put_entry(ArtifactType type, const Entry& entry) {
  Entry kept = entry;
  const bool is_stored = parts_->keep(type, kept);
  if (kept.content.data() != entry.content.data() && kept.content != entry.content) {
    parts_->tuning_overruled.warn(
        "the remote's earlier tuning result for {} is kept; PREHEAT_MODE=refresh replaces it",
        detail::quote(entry.key.text()));
  }
  return is_stored;
}

bool ArtifactManager::contains(ArtifactType type, const Key& key) {
  if (parts_->listed_content(type, key)) return true;
  if (!parts_->tiers.reads()) return false;
  if (parts_->tiers.has(type, key)) return true;
  detail::RemoteTier* remote = parts_->tiers.remote();
  return remote != nullptr && remote->reads() && remote->contains(type, key);
}

bool ArtifactManager::remove(ArtifactType type, const Key& key) {
  const bool was_recorded = parts_->list.content_of(type, key) != nullptr;
  for (const Key& variant : parts_->variants_of(type, key)) remove(type, variant);
  parts_->list.remove(type, key);
  return parts_->tiers.remove(type, key) || was_recorded;
}

std::vector<EntryInfo> ArtifactManager::list(ArtifactType type) {
  std::vector<EntryInfo> entries;
  for (const auto& item : parts_->list.items()) {
    if (item.type == type && item.content) entries.push_back({item.key, item.size});
  }
  return sorted_union(std::move(entries), parts_->tiers.list(type, std::nullopt));
}

std::vector<EntryInfo> ArtifactManager::list(ArtifactType type, std::string_view subject) {
  return parts_->list_subject(type, subject);
}

Explanation ArtifactManager::explain(ArtifactType type, const Key& key) {
  return parts_->explain(type, key);
}

void ArtifactManager::record(ArtifactType type, const Key& key, Bytes content) {
  const Entry entry{key, std::move(content)};
  check_content(type, entry);
  parts_->list.add_recorded(type, entry);
  trace("recorded", type, entry);
}

void ArtifactManager::clear() { parts_->list.clear(); }

}  // namespace preheat
