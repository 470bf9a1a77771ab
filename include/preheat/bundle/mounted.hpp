#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <preheat/bundle/reader.hpp>
#include <preheat/store/store.hpp>

namespace preheat {

/// A bundle as a read-only store. Each hit is served from the file, and checked as it is decoded.
class MountedBundle final : public Store {
 public:
  explicit MountedBundle(Bundle bundle) : bundle_(std::move(bundle)) {}

  std::optional<Entry> get(ArtifactType type, const Key& key) override {
    const BundledArtifact* found = bundle_.find(type, key.text());
    return found ? std::optional(bundle_.read(*found)) : std::nullopt;
  }

  bool contains(ArtifactType type, const Key& key) override {
    return bundle_.find(type, key.text()) != nullptr;
  }

  bool put(ArtifactType /*type*/, const Entry& /*entry*/) override { return false; }
  bool remove(ArtifactType /*type*/, const Key& /*key*/) override { return false; }

  std::vector<EntryInfo> list(ArtifactType type) override {
    std::vector<EntryInfo> entries;
    for (const BundledArtifact& each : bundle_.artifacts(type)) {
      entries.push_back({each.key(), each.size});
    }
    return entries;
  }

  std::vector<EntryInfo> list_subject(ArtifactType type, std::string_view subject) override {
    std::vector<EntryInfo> entries;
    const auto take = [&](const BundledArtifact& each) {
      if (Key::subject_of(each.key_text()) == subject) entries.push_back({each.key(), each.size});
    };
    if (const BundledArtifact* plain = bundle_.find(type, subject)) take(*plain);
    const std::string start = std::string(subject) + '-';
    const auto sorted = bundle_.artifacts(type);
    for (auto at = std::ranges::lower_bound(sorted, std::string_view(start), {},
                                            &BundledArtifact::key_text);
         at != sorted.end() && at->key_text().starts_with(start); ++at) {
      take(*at);
    }
    return entries;
  }

 private:
  Bundle bundle_;
};

}  // namespace preheat
