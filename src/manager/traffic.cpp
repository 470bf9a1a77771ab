// The calls of ArtifactManager that look artifacts up, store them and list them.

#include <algorithm>

#include <nlohmann/json.hpp>

#include <preheat/artifact_manager.hpp>
#include <preheat/store/compile_turn.hpp>

#include "parts.hpp"

namespace preheat {
namespace {

using detail::LogLevel;
using detail::Tiers;

void check_content(ArtifactType type, const Entry& entry) {
  check_limits(entry);
  if (type != ArtifactType::autotune) return;
  // The parser would take a NUL for the end of the text.
  const std::string_view text = entry.content.view();
  if (text.find('\0') != std::string_view::npos || !nlohmann::json::accept(text)) {
    throw Error(ErrorCode::invalid_argument, "autotune content must be JSON, and that of {} is not",
                detail::quote(entry.key.text()));
  }
}

void trace(std::string_view event, ArtifactType type, const Entry& entry) {
  if (!detail::log_enabled(LogLevel::debug)) return;
  detail::log(LogLevel::debug, "{} {} {} ({})", event, type, detail::quote(entry.key.text()),
              format_size(entry.content.size()));
}

void explain_miss(ArtifactManager& manager, ArtifactType type, const Key& key) {
  if (!manager.settings().explain_misses) return;
  // Whoever asks for explanations gets them, even from a logger that shows only warnings.
  detail::log(detail::log_enabled(LogLevel::info) ? LogLevel::info : LogLevel::warn,
              "miss in {}: {}", type, manager.explain(type, key));
}

/// Of entries with one key, the first stays.
std::vector<EntryInfo> sorted_union(std::vector<EntryInfo> entries, std::vector<EntryInfo> more) {
  std::ranges::move(more, back_inserter(entries));
  const auto text = [](const EntryInfo& entry) { return std::string_view(entry.key.text()); };
  std::ranges::stable_sort(entries, {}, text);
  entries.erase(std::ranges::unique(entries, {}, text).begin(), entries.end());
  return entries;
}

/// Spares `accept`, which may load a module, a second look at what it has refused.
ArtifactManager::AcceptEntry remembering_refusals(const ArtifactManager::AcceptEntry& accept) {
  if (!accept) return {};
  return [&accept, refused = std::vector<Entry>()](const Entry& entry) mutable {
    const auto is_same = [&](const Entry& other) {
      return other.content == entry.content && other.metadata == entry.metadata;
    };
    if (std::ranges::any_of(refused, is_same)) return false;
    if (accept(entry)) return true;
    refused.push_back(entry);
    return false;
  };
}

}  // namespace

std::optional<Entry> ArtifactManager::Parts::find(ArtifactType type, const Key& key,
                                                  const AcceptEntry& accept, Tiers::Attempt attempt,
                                                  std::unique_ptr<Lease>* lease) {
  const auto listed = listed_content(type, key);
  if (listed && (!accept || accept(*listed))) return *listed;
  auto hit = tiers.find(type, key, accept, attempt, lease);
  if (!hit) return std::nullopt;
  if (listed) list.remove(type, key);
  hit->store ? list.add_hit(type, hit->entry, *hit->store) : list.add_unstored(type, hit->entry);
  trace("hit", type, hit->entry);
  return std::move(hit->entry);
}

bool ArtifactManager::Parts::keep(ArtifactType type, Entry& entry, const AcceptEntry& accept,
                                  Lease* lease) {
  check_content(type, entry);
  if (settings.mode == Mode::off) return false;
  Store* store = tiers.share(type, entry, accept, lease);
  store ? list.add_stored(type, entry, *store) : list.add_unstored(type, entry);
  trace(store ? "stored" : "did not store", type, entry);
  return store != nullptr;
}

std::optional<Bytes> ArtifactManager::get(ArtifactType type, const Key& key) {
  auto entry = get_entry(type, key);
  return entry ? std::optional(std::move(entry->content)) : std::nullopt;
}

bool ArtifactManager::put(ArtifactType type, const Key& key, Bytes content) {
  return put_entry(type, {key, std::move(content)});
}

Bytes ArtifactManager::get_or_compile(ArtifactType type, const Key& key,
                                      const std::function<Bytes()>& compile, const Accept& accept) {
  AcceptEntry accept_entry;
  if (accept) accept_entry = [&](const Entry& entry) { return accept(entry.content); };
  return get_or_compile_entry(
             type, key, [&] { return Entry{key, compile()}; }, accept_entry)
      .content;
}

std::optional<Entry> ArtifactManager::get_entry(ArtifactType type, const Key& key,
                                                const AcceptEntry& accept) {
  auto entry = parts_->find(type, key, accept, Tiers::Attempt::last);
  if (!entry) explain_miss(*this, type, key);
  return entry;
}

bool ArtifactManager::put_entry(ArtifactType type, const Entry& entry) {
  Entry kept = entry;
  const bool is_stored = parts_->keep(type, kept);
  if (type == ArtifactType::autotune && kept.content != entry.content) {
    parts_->tuning_overruled.warn(
        "the remote's earlier tuning result for {} is kept; PREHEAT_MODE=refresh replaces it",
        detail::quote(entry.key.text()));
  }
  return is_stored;
}

Entry ArtifactManager::get_or_compile_entry(ArtifactType type, const Key& key,
                                            const std::function<Entry()>& compile,
                                            const AcceptEntry& accept) {
  const AcceptEntry usable = remembering_refusals(accept);
  if (auto hit = parts_->find(type, key, usable, Tiers::Attempt::first)) return std::move(*hit);

  std::optional<detail::CompileTurn> turn;
  std::unique_ptr<Lease> lease;
  if (parts_->tiers.reads()) {
    turn.emplace(parts_->locks, type, key, settings().compile_wait);
    if (turn->has_waited() && parts_->tiers.has(type, key)) {
      // Those who waited read and try the result side by side, outside the lock.
      turn.reset();
      if (auto hit = parts_->find(type, key, usable, Tiers::Attempt::first)) return std::move(*hit);
      turn.emplace(parts_->locks, type, key, settings().compile_wait);
    }
    // A caller who goes without the lock might otherwise wait for its own lease.
    auto* const wanted = turn->is_exclusive() ? &lease : nullptr;
    auto hit = parts_->find(type, key, usable, Tiers::Attempt::last, wanted);
    if (hit) return std::move(*hit);  // compiled elsewhere, perhaps while we waited
    explain_miss(*this, type, key);
  }

  const auto start = std::chrono::steady_clock::now();
  Entry entry = compile();
  entry.key = key;
  entry.compile_time = std::chrono::steady_clock::now() - start;
  if (!parts_->keep(type, entry, usable, lease.get()) && turn) turn->waive(entry.compile_time);
  return entry;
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
  try {
    if (DiskCache* disk = parts_->disk_of(type); disk && parts_->tiers.writes())
      disk->index_subjects(type);
  } catch (const Error& error) {
    detail::log(LogLevel::debug, "cannot index the subjects: {}", error.what());
  }
  return sorted_union(parts_->list.contents_of(type, subject), parts_->tiers.list(type, subject));
}

Explanation ArtifactManager::explain(ArtifactType type, const Key& key) {
  return Explanation::among(list(type, key.subject()), key);
}

void ArtifactManager::record(ArtifactType type, const Key& key, Bytes content) {
  const Entry entry{key, std::move(content)};
  check_content(type, entry);
  parts_->list.add_recorded(type, entry);
  trace("recorded", type, entry);
}

void ArtifactManager::clear() { parts_->list.clear(); }

}  // namespace preheat
