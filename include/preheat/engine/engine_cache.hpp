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

/// Built engines, found by their graph and by all else that they depend on.
///
/// They are the manager's `ArtifactType::engine` entries, so they share its bound, its tiers and
/// its bundles. An engine's bytes are never copied. An uncacheable graph always misses, with a
/// warning. A malformed request throws an `Error`. Every call is safe from many threads.
class EngineCache {
 public:
  /// Says whether a hit is usable, as by loading it. One that is not counts as a miss.
  using Accept = std::function<bool(const Engine&)>;

  /// The manager must outlive the cache.
  explicit EngineCache(ArtifactManager& manager = ArtifactManager::global()) : manager_(&manager) {}

  /// Stores the engine, in place of any for the same request. Returns whether the store took it.
  bool insert(const Graph& graph, const EngineRequest& request, Engine engine) {
    const auto key = engine_key(graph, request);
    return key && manager_->put_entry(ArtifactType::engine,
                                      pack(*key, built_for(request, std::move(engine))));
  }

  std::optional<CachedEngine> check(const Graph& graph, const EngineRequest& request,
                                    const Accept& accept = {}) {
    const auto key = engine_key(graph, request);
    if (!key) return std::nullopt;
    const auto entry = manager_->get_entry(ArtifactType::engine, *key, usable(accept));
    if (!entry) return std::nullopt;
    return serve(request, unpack(*entry));
  }

  /// The cached engine, or else what `build` returns, which is then stored. Of all threads and
  /// processes that want one engine, one builds it. An exception from `build` passes through.
  CachedEngine get_or_build(const Graph& graph, const EngineRequest& request,
                            const std::function<Engine()>& build, const Accept& accept = {}) {
    const auto key = engine_key(graph, request);
    if (!key) return serve(request, built_for(request, build()));
    const Entry entry = manager_->get_or_compile_entry(
        ArtifactType::engine, *key, [&] { return pack(*key, built_for(request, build())); },
        usable(accept));
    return serve(request, unpack(entry));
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
    engine.weights = *request.weights;
    return engine;
  }

  static CachedEngine serve(const EngineRequest& request, Engine engine) {
    const bool needs_refit = request.refittable && engine.weights != *request.weights;
    return {std::move(engine), needs_refit};
  }

  static ArtifactManager::AcceptEntry usable(const Accept& accept) {
    return [&accept](const Entry& entry) {
      Engine engine;
      try {
        engine = unpack(entry);
      } catch (const Error& error) {
        detail::warn("passing over the engine {}: {}", detail::quote(entry.key.text()),
                     error.what());
        return false;
      }
      return !accept || accept(engine);
    };
  }

  ArtifactManager* manager_;
};

}  // namespace preheat
