#pragma once

#include <optional>

#include <preheat/core/api.hpp>
#include <preheat/core/key.hpp>
#include <preheat/engine/request.hpp>
#include <preheat/engine/source.hpp>

namespace preheat {

/// The key of the engine that `request` makes of `model`, with a field for each input and setting.
///
/// An uncacheable graph, or a GPU that its driver will not describe, gives nothing and a warning
/// that says why. Throws an `Error` if the request lacks a required member or has a malformed
/// shape.
PREHEAT_API std::optional<Key> engine_key(const EngineSource& model, const EngineRequest& request);

}  // namespace preheat
