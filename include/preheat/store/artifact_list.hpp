#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <preheat/core/mutex.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

/// The artifacts that a manager has recorded, returned or stored: the last of each type and key.
class ArtifactList {
 public:
  /// The most content that is held for want of a store. What a user records is not counted.
  static constexpr std::uint64_t unstored_cap = 256 << 20;

  /// An artifact by name, with the store to read it from, or else by content. With neither, it is
  /// known to be lost.
  struct Item {
    ArtifactType type;
    Key key;
    std::uint64_t size = 0;
    Store* store = nullptr;
    std::shared_ptr<const Entry> content{};
  };

  void add_recorded(ArtifactType type, const Entry& entry) {
    replace({type, entry.key, entry.content.size(), nullptr, std::make_shared<Entry>(entry)});
  }

  void add_stored(ArtifactType type, const Entry& entry, Store& store) {
    replace({type, entry.key, entry.content.size(), &store});
  }

  void add_unstored(ArtifactType type, const Entry& entry) {
    remove(type, entry.key);
    replace({type, entry.key, entry.content.size(), nullptr, hold_within_cap(entry)});
  }

  /// As `add_stored`, but content that was recorded during the lookup stays.
  void add_hit(ArtifactType type, const Entry& entry, Store& store) {
    Shard& shard = shard_of(entry.key);
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.find(type, entry.key);
    if (found == shard.items.end()) {
      shard.add({type, entry.key, entry.content.size(), &store});
    } else if (Item& item = found->second;
               !item.content && (item.store != &store || item.size != entry.content.size())) {
      item = {type, entry.key, entry.content.size(), &store};
    }
  }

  /// The entry, if it is listed by content.
  std::shared_ptr<const Entry> content_of(ArtifactType type, const Key& key) {
    if (!any_content_.load(std::memory_order_relaxed)) return nullptr;
    Shard& shard = shard_of(key);
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.find(type, key);
    return found == shard.items.end() ? nullptr : found->second.content;
  }

  bool remove(ArtifactType type, const Key& key) {
    Shard& shard = shard_of(key);
    Items::node_type removed;
    const std::scoped_lock lock(shard.mutex);
    if (const auto found = shard.find(type, key); found != shard.items.end()) {
      removed = shard.items.extract(found);
    }
    return !removed.empty();
  }

  void clear() {
    for (Shard& shard : shards_) {
      Items removed;
      const std::scoped_lock lock(shard.mutex);
      removed.swap(shard.items);
    }
  }

  std::vector<Item> items() {
    std::vector<Item> all;
    for (Shard& shard : shards_) {
      const std::scoped_lock lock(shard.mutex);
      for (const auto& [hash, item] : shard.items) all.push_back(item);
    }
    return all;
  }

 private:
  // Items that leave are destroyed after the unlock, since freeing content may run a user's code.
  using Items = std::unordered_multimap<std::uint64_t, Item>;

  struct alignas(64) Shard {
    Mutex mutex;
    Items items;

    Items::iterator find(ArtifactType type, const Key& key) {
      auto [first, last] = items.equal_range(key.digest().prefix());
      while (first != last && (first->second.type != type || first->second.key != key)) ++first;
      return first == last ? items.end() : first;
    }
    void add(Item item) { items.emplace(item.key.digest().prefix(), std::move(item)); }
  };

  Shard& shard_of(const Key& key) { return shards_.at(key.digest().bytes.back() % shards_.size()); }

  void replace(Item item) {
    if (item.content) any_content_ = true;
    Shard& shard = shard_of(item.key);
    const std::scoped_lock lock(shard.mutex);
    if (const auto found = shard.find(item.type, item.key); found != shard.items.end()) {
      std::swap(found->second, item);
    } else {
      shard.add(std::move(item));
    }
  }

  std::shared_ptr<const Entry> hold_within_cap(const Entry& entry) {
    const std::uint64_t size = entry.content.size() + entry.metadata.size();
    if (unstored_.fetch_add(size) + size > unstored_cap) {
      unstored_ -= size;
      return nullptr;
    }
    return {new Entry(entry), [this, size](const Entry* held) {
              unstored_ -= size;
              delete held;
            }};
  }

  std::atomic<std::uint64_t> unstored_ = 0;
  /// Spares each hit a lock in programs that never hold content.
  std::atomic<bool> any_content_ = false;
  std::array<Shard, 32> shards_;
};

}  // namespace preheat::detail
