#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <boost/serialization/version.hpp>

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

namespace detail {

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

}  // namespace detail
}  // namespace preheat

BOOST_CLASS_VERSION(preheat::detail::EngineMetadata, 1)
