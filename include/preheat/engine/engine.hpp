#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/engine/request.hpp>

namespace preheat {

/// A built engine, and what a runtime must know to call it.
struct Engine {
  Bytes bytes{};
  std::vector<std::string> input_names{};
  std::vector<std::string> output_names{};
  /// The model's name for each of the engine's weights, for a refit.
  std::optional<std::map<std::string, std::string>> weight_name_map{};
  /// Whether the shape of an output is known only once the engine has run.
  bool requires_output_allocator = false;
  /// Whatever else your runtime needs, by name. `encode` makes such a string of any structure.
  std::map<std::string, std::string> fields{};

  // `EngineCache` fills these in from the request that the engine was built for.
  std::vector<InputSpec> input_specs{};
  EngineSettings settings{};  ///< Text that the request does not show is `sha256:<64 hex digits>`.
  Digest weights{};

  friend bool operator==(const Engine&, const Engine&) = default;
};

/// An engine as a cache returns it, which always holds the request's weights.
struct CachedEngine : Engine {
  /// Whether the request's `refit` made these bytes. The cache keeps the engine that it was given.
  bool was_refitted = false;
};

}  // namespace preheat
