#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <boost/serialization/nvp.hpp>

#include <preheat/core/device.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/core/host.hpp>

namespace preheat {

using Shape = std::vector<std::int64_t>;

/// The shapes that a dynamic input may take, and the one to optimise for.
struct ShapeRange {
  Shape min{};
  Shape opt{};
  Shape max{};

  friend bool operator==(const ShapeRange&, const ShapeRange&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(min) & BOOST_SERIALIZATION_NVP(opt) &
        BOOST_SERIALIZATION_NVP(max);
  }
};

/// What an engine accepts as one input.
struct InputSpec {
  std::variant<Shape, ShapeRange> shape{};
  std::string dtype = "float32";
  std::string layout = "contiguous";

  friend bool operator==(const InputSpec&, const InputSpec&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(shape) & BOOST_SERIALIZATION_NVP(dtype) &
        BOOST_SERIALIZATION_NVP(layout);
  }
};

/// The value of one of a compiler's settings. Values of different kinds always differ.
using EngineSetting =
    std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>>;
using EngineSettings = std::map<std::string, EngineSetting>;

/// All that an engine depends on, besides its graph.
struct EngineRequest {
  /// The subject of the key, under which misses are explained: as a rule, the model's name.
  std::string name = "engine";
  std::vector<InputSpec> inputs{};

  EngineSettings settings{};
  /// The settings that leave the engine as it is, such as a log level. Every other one counts.
  std::set<std::string> settings_without_effect{};

  std::string compiler{};          ///< Required.
  std::string compiler_version{};  ///< Required.

  /// By default `Device::current()`. Give `Device{}` for an engine that runs on the CPU.
  std::optional<Device> device{};
  /// By default `Host::current()`. For a GPU's engine, only its architecture and OS count.
  std::optional<Host> host{};

  /// The digest of the weights, from `digest_of` or `Sha256`. Required, even if there are none.
  std::optional<Digest> weights{};
  /// Whether the engine can take other weights after its build. They are then no part of the key.
  bool refittable = false;
};

}  // namespace preheat
