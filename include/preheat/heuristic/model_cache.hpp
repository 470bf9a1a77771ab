#pragma once

#include <chrono>
#include <map>
#include <memory>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/api.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {

/// Keeps models as artifacts of type `heuristic`, so that they travel in bundles and remote tiers,
/// and keeps those in use decoded. Safe from many threads.
class PREHEAT_API ModelCache {
 public:
  static constexpr ArtifactType type{"heuristic"};

  /// A model in use is looked up again after `recheck`, to notice one that another process put in
  /// its place. The manager must outlive this object.
  explicit ModelCache(ArtifactManager& manager,
                      std::chrono::milliseconds recheck = std::chrono::seconds(1))
      : manager_(&manager), recheck_(recheck) {}

  /// There is one key for a name, a device and a set of features, in any order.
  static Key key_of(Metadata metadata);

  /// Stores the model in place of any with its key. Returns whether the store took it.
  bool install(const Model& model);

  /// Null if there is none. One that cannot be read gives a warning, and null.
  std::shared_ptr<const Model> find(const Metadata& metadata);

 private:
  using Clock = std::chrono::steady_clock;

  /// What the last hit gave.
  struct Answer {
    std::shared_ptr<const Model> model{};
    Checksum checksum{};
    Clock::time_point fresh_until{};
  };

  Answer remembered(const Metadata& metadata);

  ArtifactManager* manager_;
  std::chrono::milliseconds recheck_;
  detail::Mutex mutex_;
  std::map<Metadata, Answer> answers_;
};

}  // namespace preheat::heuristic
