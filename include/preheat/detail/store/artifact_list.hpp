#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <preheat/detail/core/mutex.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

/// The artifacts that a manager has recorded, returned or stored: the last of each type and key.
///
/// Its memory follows what the stores hold. Whenever a part of it has doubled, it forgets the
/// artifacts that have left their stores, but for a few that a save can name.
class ArtifactList {
 public:
  /// The most memory that is held for want of a store. What a user records is not counted.
  static constexpr std::uint64_t unstored_cap = 256 << 20;

  /// An artifact by name, with the store to read it from, or else by content. With neither, it is
  /// known to be lost.
  struct Item {
    ArtifactType type;
    Key key;
    std::uint64_t size = 0;
    Store* store = nullptr;
    std::shared_ptr<const Entry> content{};
    /// Set while its store is asked for it, and cleared if it is listed again meanwhile.
    bool is_in_doubt = false;
  };

  void add_recorded(ArtifactType type, const Entry& entry);
  void add_stored(ArtifactType type, const Entry& entry, Store& store);
  void add_unstored(ArtifactType type, const Entry& entry);
  /// As `add_stored`, but content that was recorded during the lookup stays.
  void add_hit(ArtifactType type, const Entry& entry, Store& store);

  bool contains(ArtifactType type, const Key& key);
  /// The entry, if it is listed by content.
  std::shared_ptr<const Entry> content_of(ArtifactType type, const Key& key);
  /// The entries of one subject that are listed by content.
  std::vector<EntryInfo> contents_of(ArtifactType type, std::string_view subject);

  void remove(ArtifactType type, const Key& key);
  void clear();

  std::vector<Item> items();
  /// How many artifacts were dropped since the last `clear`, because they were gone.
  std::uint64_t forgotten() const { return forgotten_; }

 private:
  // Items that leave are destroyed after the unlock, since freeing content may run a user's code.
  using Items = std::unordered_multimap<std::uint64_t, Item>;

  struct alignas(64) Shard {
    Mutex mutex;
    Items items;
    /// The items with content, by subject.
    std::set<std::pair<std::string_view, const Item*>> held;
    /// The memory of the items without content, now and after the last pruning.
    std::uint64_t weight = 0;
    std::uint64_t pruned_weight = 0;

    Items::iterator find(ArtifactType type, const Key& key);
    void insert(Item item);
    Items::node_type extract(Items::iterator place);
  };

  Shard& shard_of(const Key& key) { return shards_.at(key.digest().bytes.back() % shards_.size()); }
  void replace(Item item);
  void prune(Shard& shard);
  std::shared_ptr<const Entry> hold_within_cap(const Entry& entry);

  std::atomic<std::uint64_t> unstored_ = 0;
  std::atomic<std::uint64_t> forgotten_ = 0;
  /// Lets each hit skip a lock in programs that never hold content.
  std::atomic<bool> any_content_ = false;
  std::array<Shard, 32> shards_;
};

}  // namespace preheat::detail
