#pragma once

#include <functional>
#include <optional>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/api.hpp>
#include <preheat/engine/engine.hpp>
#include <preheat/engine/engine_key.hpp>

namespace preheat {

/// Built engines, found by their model and by all else that they depend on.
///
/// They are the manager's `ArtifactType::engine` entries, so they share its bound, its tiers and
/// its bundles. An engine's bytes are never copied. An engine that is returned always holds the
/// request's weights. An uncacheable graph always misses, with a warning. A malformed request
/// throws an `Error`. Every call is safe from many threads.
class PREHEAT_API EngineCache {
 public:
  /// Says whether a hit is usable, as by loading it, after any refit. One that is not is a miss.
  using Accept = std::function<bool(const Engine&)>;

  /// The manager must outlive the cache.
  explicit EngineCache(ArtifactManager& manager = ArtifactManager::global()) : manager_(&manager) {}

  /// Stores the engine, in place of any for the same request. Returns whether the store took it.
  bool insert(const EngineSource& model, const EngineRequest& request, Engine engine);

  std::optional<CachedEngine> check(const EngineSource& model, const EngineRequest& request,
                                    const Accept& accept = {});

  /// The cached engine, or else what `build` returns, which is then stored. Of all threads and
  /// processes that want one engine, one builds it. An exception from `build` passes through.
  CachedEngine get_or_build(const EngineSource& model, const EngineRequest& request,
                            const std::function<Engine()>& build, const Accept& accept = {});

  /// The engine as a `Store` holds it. The entry's content is the engine's own bytes.
  static Entry pack(const Key& key, const Engine& engine);

  /// The reverse of `pack`. Throws an `Error` if the entry is no engine, or a later release's.
  static Engine unpack(const Entry& entry);

 private:
  ArtifactManager* manager_;
};

}  // namespace preheat
