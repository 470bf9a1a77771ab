#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/mutex.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {

/// Keeps models as artifacts of type `heuristic`, so that they travel in bundles and remote tiers,
/// and keeps those in use decoded. Safe from many threads.
class ModelCache {
 public:
  static constexpr ArtifactType type{"heuristic"};

  /// A model in use is looked up again after `recheck`, to notice one that another process put in
  /// its place. The manager must outlive this object.
  explicit ModelCache(ArtifactManager& manager,
                      std::chrono::milliseconds recheck = std::chrono::seconds(1))
      : manager_(&manager), recheck_(recheck) {}

  /// There is one key for a name, a device and a set of features, in any order.
  static Key key_of(Metadata metadata) {
    std::ranges::sort(metadata.columns);
    std::string names;
    for (const Column& column : metadata.columns) names += (names.empty() ? "" : ",") + column.name;
    const auto [major, minor] = metadata.capability;
    return KeyBuilder(metadata.name)
        .add_shown("format", Model::format_version)
        .add_shown("device_capa", metadata.capability, fmt::format("{}.{}", major, minor))
        .add_shown("shared_memory", metadata.shared_memory)
        .add_shown("features", metadata.columns, names)
        .build();
  }

  /// Stores the model in place of any with its key. Returns whether the store took it.
  bool install(const Model& model) {
    const bool stored = manager_->put(type, key_of(model.metadata()), model.to_bytes());
    const std::scoped_lock lock(mutex_);
    for (auto& [metadata, loaded] : loaded_) loaded.fresh_until = {};
    return stored;
  }

  /// Null if there is none. One that cannot be read gives a warning, and null.
  std::shared_ptr<const Model> find(const Metadata& metadata) {
    const auto now = Clock::now();
    Loaded loaded = remembered(metadata);
    if (now < loaded.fresh_until) return loaded.model;

    // A miss is not remembered: a model is used as soon as its bundle is loaded.
    const Key key = key_of(metadata);
    const std::optional<Bytes> bytes = manager_->get(type, key);
    if (!bytes) return nullptr;
    if (const Checksum checksum = checksum_of(bytes->view()); checksum != loaded.checksum) {
      loaded = {decode_for(key, *bytes), checksum};
    }
    loaded.fresh_until = now + recheck_;
    const std::scoped_lock lock(mutex_);
    return (loaded_[metadata] = loaded).model;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Loaded {
    std::shared_ptr<const Model> model{};
    Checksum checksum{};
    Clock::time_point fresh_until{};
  };

  Loaded remembered(const Metadata& metadata) {
    const std::scoped_lock lock(mutex_);
    const auto found = loaded_.find(metadata);
    return found == loaded_.end() ? Loaded{} : found->second;
  }

  static std::shared_ptr<const Model> decode_for(const Key& key, const Bytes& bytes) {
    const std::string name = "the cached " + detail::quote(key.text());
    try {
      auto model = std::make_shared<const Model>(Model::from_bytes(bytes, name));
      if (key_of(model->metadata()) == key) return model;
      detail::warn("{} is a model for another name, device or features", name);
    } catch (const Error& error) {
      detail::warn("{}", error.what());
    }
    return nullptr;
  }

  ArtifactManager* manager_;
  std::chrono::milliseconds recheck_;
  detail::Mutex mutex_;
  std::map<Metadata, Loaded> loaded_;
};

}  // namespace preheat::heuristic
