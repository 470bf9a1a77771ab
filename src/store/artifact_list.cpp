#include <mutex>

#include <preheat/detail/store/artifact_list.hpp>

namespace preheat::detail {
namespace {

/// What each shard may spend on the names of artifacts that are gone.
constexpr std::uint64_t weight_of_gone = 32 << 10;

/// About the memory that a listed key takes.
std::uint64_t weight_of(const Key& key) {
  constexpr std::uint64_t overhead = 512;
  return key.text().size() + key.record().size() + overhead;
}

/// A store that fails may still have it.
bool has_left_its_store(const ArtifactList::Item& item) try {
  return item.store == nullptr || !item.store->contains(item.type, item.key);
} catch (const std::exception&) {
  return false;
}

}  // namespace

ArtifactList::Items::iterator ArtifactList::Shard::find(ArtifactType type, const Key& key) {
  auto [first, last] = items.equal_range(key.digest().prefix());
  while (first != last && (first->second.type != type || first->second.key != key)) ++first;
  return first == last ? items.end() : first;
}

void ArtifactList::Shard::insert(Item item) {
  const std::uint64_t hash = item.key.digest().prefix();
  const Item& added = items.emplace(hash, std::move(item))->second;
  if (added.content) {
    held.emplace(added.key.subject(), &added);
  } else {
    weight += weight_of(added.key);
  }
}

ArtifactList::Items::node_type ArtifactList::Shard::extract(Items::iterator place) {
  if (place == items.end()) return {};
  if (const Item& item = place->second; item.content) {
    held.erase({item.key.subject(), &item});
  } else {
    weight -= weight_of(item.key);
  }
  return items.extract(place);
}

void ArtifactList::add_recorded(ArtifactType type, const Entry& entry) {
  replace({type, entry.key, entry.content.size(), nullptr, std::make_shared<Entry>(entry)});
}

void ArtifactList::add_stored(ArtifactType type, const Entry& entry, Store& store) {
  replace({type, entry.key, entry.content.size(), &store});
}

void ArtifactList::add_unstored(ArtifactType type, const Entry& entry) {
  remove(type, entry.key);
  replace({type, entry.key, entry.content.size(), nullptr, hold_within_cap(entry)});
}

void ArtifactList::add_hit(ArtifactType type, const Entry& entry, Store& store) {
  Shard& shard = shard_of(entry.key);
  std::unique_lock lock(shard.mutex);
  const auto found = shard.find(type, entry.key);
  if (found == shard.items.end()) {
    shard.insert({type, entry.key, entry.content.size(), &store});
    lock.unlock();
    prune(shard);
  } else if (Item& item = found->second; !item.content) {
    item.store = &store;
    item.size = entry.content.size();
    item.is_in_doubt = false;
  }
}

std::shared_ptr<const Entry> ArtifactList::content_of(ArtifactType type, const Key& key) {
  if (!any_content_.load(std::memory_order_relaxed)) return nullptr;
  Shard& shard = shard_of(key);
  const std::scoped_lock lock(shard.mutex);
  const auto found = shard.find(type, key);
  return found == shard.items.end() ? nullptr : found->second.content;
}

std::vector<EntryInfo> ArtifactList::contents_of(ArtifactType type, std::string_view subject) {
  std::vector<EntryInfo> entries;
  for (Shard& shard : shards_) {
    const std::scoped_lock lock(shard.mutex);
    for (auto at = shard.held.lower_bound({subject, nullptr});
         at != shard.held.end() && at->first == subject; ++at) {
      if (at->second->type == type) entries.push_back({at->second->key, at->second->size});
    }
  }
  return entries;
}

bool ArtifactList::contains(ArtifactType type, const Key& key) {
  Shard& shard = shard_of(key);
  const std::scoped_lock lock(shard.mutex);
  return shard.find(type, key) != shard.items.end();
}

void ArtifactList::remove(ArtifactType type, const Key& key) {
  Shard& shard = shard_of(key);
  Items::node_type removed;
  const std::scoped_lock lock(shard.mutex);
  removed = shard.extract(shard.find(type, key));
}

void ArtifactList::clear() {
  for (Shard& shard : shards_) {
    Items removed;
    const std::scoped_lock lock(shard.mutex);
    removed.swap(shard.items);
    shard.held.clear();
    shard.weight = shard.pruned_weight = 0;
  }
  forgotten_ = 0;
}

std::vector<ArtifactList::Item> ArtifactList::items() {
  std::vector<Item> all;
  for (Shard& shard : shards_) {
    const std::scoped_lock lock(shard.mutex);
    for (const auto& [hash, item] : shard.items) all.push_back(item);
  }
  return all;
}

void ArtifactList::replace(Item item) {
  if (item.content) any_content_ = true;
  Shard& shard = shard_of(item.key);
  Items::node_type replaced;
  {
    const std::scoped_lock lock(shard.mutex);
    replaced = shard.extract(shard.find(item.type, item.key));
    shard.insert(std::move(item));
  }
  prune(shard);
}

void ArtifactList::prune(Shard& shard) {
  std::vector<Item> gone;
  {
    const std::scoped_lock lock(shard.mutex);
    if (shard.weight <= 2 * std::max(shard.pruned_weight, weight_of_gone)) return;
    // This keeps other threads from starting the same work.
    shard.pruned_weight = shard.weight;
    for (auto& [hash, item] : shard.items) {
      if (item.content) continue;
      item.is_in_doubt = true;
      gone.push_back(item);
    }
  }
  // A store may be slow or a user's own, so it is asked without the lock.
  std::erase_if(gone, [](const Item& item) { return !has_left_its_store(item); });

  const std::scoped_lock lock(shard.mutex);
  std::uint64_t seen = 0;
  for (const Item& item : gone) {
    seen += weight_of(item.key);
    const auto found = shard.find(item.type, item.key);
    if (seen <= weight_of_gone || found == shard.items.end() || !found->second.is_in_doubt)
      continue;
    shard.extract(found);
    ++forgotten_;
  }
  shard.pruned_weight = shard.weight;
}

std::shared_ptr<const Entry> ArtifactList::hold_within_cap(const Entry& entry) {
  const std::uint64_t size = entry.content.size() + entry.metadata.size() + weight_of(entry.key);
  if (unstored_.fetch_add(size) + size > unstored_cap) {
    unstored_ -= size;
    return nullptr;
  }
  return {new Entry(entry), [this, size](const Entry* held) {
            unstored_ -= size;
            delete held;
          }};
}

}  // namespace preheat::detail
