#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <preheat/store/store.hpp>

namespace example {

/// A store of your own needs these four calls. This one keeps its entries in memory.
class MapStore final : public preheat::Store {
 public:
  std::optional<preheat::Entry> get(preheat::ArtifactType type, const preheat::Key& key) override {
    const std::lock_guard lock(mutex_);
    const auto found = entries_[type].find(key.text());
    return found == entries_[type].end() ? std::nullopt : std::optional(found->second);
  }

  bool put(preheat::ArtifactType type, const preheat::Entry& entry) override {
    const std::lock_guard lock(mutex_);
    entries_[type].insert_or_assign(entry.key.text(), entry);
    return true;
  }

  bool remove(preheat::ArtifactType type, const preheat::Key& key) override {
    const std::lock_guard lock(mutex_);
    return entries_[type].erase(key.text()) != 0;
  }

  std::vector<preheat::EntryInfo> list(preheat::ArtifactType type) override {
    const std::lock_guard lock(mutex_);
    std::vector<preheat::EntryInfo> all;
    for (const auto& [text, entry] : entries_[type]) {
      all.push_back({entry.key, entry.content.size()});
    }
    return all;
  }

 private:
  std::mutex mutex_;
  std::map<preheat::ArtifactType, std::map<std::string, preheat::Entry>> entries_;
};

}  // namespace example
