#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/serialization/version.hpp>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/engine/engine.hpp>
#include <preheat/engine/engine_cache.hpp>
#include <preheat/engine/engine_key.hpp>

namespace preheat::detail {

/// All of an engine but its bytes, as docs/formats/engine.md has it. A later field goes last, under
/// `if (version >= N)` and with a `BOOST_CLASS_VERSION` of N, so that older entries still load.
struct EngineMetadata {
  Engine engine;

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    archive & engine.input_names & engine.output_names & engine.weight_name_map &
        engine.requires_output_allocator & engine.input_specs & engine.settings & engine.weights;
    if (version >= 1) archive & engine.fields;
  }
};

}  // namespace preheat::detail

BOOST_CLASS_VERSION(preheat::detail::EngineMetadata, 1)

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
