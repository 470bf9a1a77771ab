#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/engine/engine.hpp>
#include <preheat/engine/engine_key.hpp>

namespace preheat {

/// Built engines, found by their model and by all else that they depend on.
///
/// They are the manager's `ArtifactType::engine` entries, so they share its bound, its tiers and
/// its bundles. An engine's bytes are never copied. An engine that is returned always holds the
/// request's weights. An uncacheable graph always misses, with a warning. A malformed request
/// throws an `Error`. Every call is safe from many threads.
class EngineCache {
 public:
  /// Says whether a hit is usable, as by loading it, after any refit. One that is not is a miss.
  using Accept = std::function<bool(const Engine&)>;

  /// The manager must outlive the cache.
  explicit EngineCache(ArtifactManager& manager = ArtifactManager::global()) : manager_(&manager) {}

  /// Stores the engine, in place of any for the same request. Returns whether the store took it.
  bool insert(const EngineSource& model, const EngineRequest& request, Engine engine) {
    const auto key = engine_key(model, request);
    return key && manager_->put_entry(ArtifactType::engine,
                                      pack(*key, built_for(request, std::move(engine))));
  }

  std::optional<CachedEngine> check(const EngineSource& model, const EngineRequest& request,
                                    const Accept& accept = {}) {
    check_can_refit(request);
    std::optional<CachedEngine> hit;
    if (const auto key = engine_key(model, request)) {
      manager_->get_entry(ArtifactType::engine, *key, serving(request, accept, hit));
    }
    return hit;
  }

  /// The cached engine, or else what `build` returns, which is then stored. Of all threads and
  /// processes that want one engine, one builds it. An exception from `build` passes through.
  CachedEngine get_or_build(const EngineSource& model, const EngineRequest& request,
                            const std::function<Engine()>& build, const Accept& accept = {}) {
    check_can_refit(request);
    const auto key = engine_key(model, request);
    if (!key) return with_weights(request, built_for(request, build()));
    std::optional<CachedEngine> hit;
    const Entry entry = manager_->get_or_compile_entry(
        ArtifactType::engine, *key, [&] { return pack(*key, built_for(request, build())); },
        serving(request, accept, hit));
    return hit ? std::move(*hit) : with_weights(request, unpack(entry));
  }

  /// The engine as a `Store` holds it. The entry's content is the engine's own bytes.
  static Entry pack(const Key& key, const Engine& engine) {
    return {key, engine.bytes, std::string(magic) + encode(detail::EngineMetadata{engine})};
  }

  /// The reverse of `pack`. Throws an `Error` if the entry is no engine, or a later release's.
  static Engine unpack(const Entry& entry) {
    if (!entry.metadata.view().starts_with(magic)) {
      throw Error(ErrorCode::wrong_format, "the entry was not written by an EngineCache");
    }
    Engine engine = decode<detail::EngineMetadata>(entry.metadata.slice(magic.size())).engine;
    engine.bytes = entry.content;
    return engine;
  }

 private:
  static constexpr std::string_view magic = "PHENGINE";

  static Engine built_for(const EngineRequest& request, Engine engine) {
    engine.input_specs = request.inputs;
    engine.settings = request.settings;
    for (auto& [name, value] : engine.settings) {
      if (!detail::may_show(request, name)) value = "sha256:" + digest_of(value).hex();
    }
    engine.weights = *request.weights;
    return engine;
  }

  static void check_can_refit(const EngineRequest& request) {
    if (!request.stripped || request.refit) return;
    throw Error(ErrorCode::invalid_argument,
                "the request for {} is for a stripped engine, so it needs a refit function",
                detail::quote(request.name));
  }

  static bool lacks_weights(const EngineRequest& request, const Engine& engine) {
    return request.stripped || (request.takes_any_weights() && engine.weights != *request.weights);
  }

  static CachedEngine with_weights(const EngineRequest& request, Engine engine) {
    const bool refits = lacks_weights(request, engine);
    if (refits) {
      engine.bytes = request.refit(engine);
      engine.weights = *request.weights;
    }
    return {std::move(engine), refits};
  }

  /// Takes the first entry that can serve the request, and leaves its engine in `hit`.
  static ArtifactManager::AcceptEntry serving(const EngineRequest& request, const Accept& accept,
                                              std::optional<CachedEngine>& hit) {
    return [&](const Entry& entry) {
      Engine engine;
      try {
        engine = unpack(entry);
      } catch (const Error& error) {
        detail::warn("passing over the engine {}: {}", detail::quote(entry.key.text()),
                     error.what());
        return false;
      }
      if (!request.refit && lacks_weights(request, engine)) {
        detail::warn(
            "passing over the engine {}: it holds other weights, and the request has no refit "
            "function",
            detail::quote(entry.key.text()));
        return false;
      }
      CachedEngine ready = with_weights(request, std::move(engine));
      if (!accept || accept(ready)) hit = std::move(ready);
      return hit.has_value();
    };
  }

  ArtifactManager* manager_;
};

}  // namespace preheat
