#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/engine/metadata.hpp>
#include <preheat/engine/engine.hpp>
#include <preheat/engine/engine_cache.hpp>
#include <preheat/engine/engine_key.hpp>

namespace preheat {
namespace {

constexpr std::string_view engine_magic = "PHENGINE";

Engine built_for(const EngineRequest& request, Engine engine) {
  engine.input_specs = request.inputs;
  engine.settings = request.settings;
  for (auto& [name, value] : engine.settings) {
    if (!request.shows(name)) value = "sha256:" + digest_of(value).hex();
  }
  engine.weights = *request.weights;
  return engine;
}

void check_can_refit(const EngineRequest& request) {
  if (!request.stripped || request.refit) return;
  throw Error(ErrorCode::invalid_argument,
              "the request for {} is for a stripped engine, so it needs a refit function",
              detail::quote(request.name));
}

bool lacks_weights(const EngineRequest& request, const Engine& engine) {
  return request.stripped || (request.takes_any_weights() && engine.weights != *request.weights);
}

CachedEngine with_weights(const EngineRequest& request, Engine engine) {
  const bool refits = lacks_weights(request, engine);
  if (refits) {
    engine.bytes = request.refit(engine);
    engine.weights = *request.weights;
  }
  return {std::move(engine), refits};
}

/// Takes the first entry that can serve the request, and leaves its engine in `hit`.
AcceptEntry serving(const EngineRequest& request, const EngineCache::Accept& accept,
                    std::optional<CachedEngine>& hit) {
  return [&](const Entry& entry) {
    Engine engine;
    try {
      engine = EngineCache::unpack(entry);
    } catch (const Error& error) {
      detail::warn("passing over the engine {}: {}", detail::quote(entry.key.text()), error.what());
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

}  // namespace

bool EngineCache::insert(const EngineSource& model, const EngineRequest& request, Engine engine) {
  const auto key = engine_key(model, request);
  return key && manager_->put_entry(ArtifactType::engine,
                                    pack(*key, built_for(request, std::move(engine))));
}

std::optional<CachedEngine> EngineCache::check(const EngineSource& model,
                                               const EngineRequest& request, const Accept& accept) {
  check_can_refit(request);
  std::optional<CachedEngine> hit;
  if (const auto key = engine_key(model, request)) {
    manager_->get_entry(ArtifactType::engine, *key, serving(request, accept, hit));
  }
  return hit;
}

CachedEngine EngineCache::get_or_build(const EngineSource& model, const EngineRequest& request,
                                       const std::function<Engine()>& build, const Accept& accept) {
  check_can_refit(request);
  const auto key = engine_key(model, request);
  if (!key) return with_weights(request, built_for(request, build()));
  std::optional<CachedEngine> hit;
  const Entry entry = manager_->get_or_compile_entry(
      ArtifactType::engine, *key, [&] { return pack(*key, built_for(request, build())); },
      serving(request, accept, hit));
  return hit ? std::move(*hit) : with_weights(request, unpack(entry));
}

Entry EngineCache::pack(const Key& key, const Engine& engine) {
  return {key, engine.bytes, std::string(engine_magic) + encode(detail::EngineMetadata{engine})};
}

Engine EngineCache::unpack(const Entry& entry) {
  if (!entry.metadata.view().starts_with(engine_magic)) {
    throw Error(ErrorCode::wrong_format, "the entry was not written by an EngineCache");
  }
  Engine engine = decode<detail::EngineMetadata>(entry.metadata.slice(engine_magic.size())).engine;
  engine.bytes = entry.content;
  return engine;
}

}  // namespace preheat
