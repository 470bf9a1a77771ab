#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <boost/serialization/nvp.hpp>

#include <preheat/core/bytes.hpp>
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

struct Engine;

/// All that an engine depends on, besides its model.
struct EngineRequest {
  /// The subject of the key, under which misses are explained: as a rule, the model's name.
  std::string name = "engine";
  std::vector<InputSpec> inputs{};

  EngineSettings settings{};
  /// The settings that leave the engine as it is, such as a log level. Every other one counts.
  std::set<std::string> settings_without_effect{};
  /// The text settings that may be stored as they are. Others may be secret, and only their digests
  /// are stored.
  std::set<std::string> settings_shown{};

  std::string compiler{};          ///< Required.
  std::string compiler_version{};  ///< Required.

  /// By default `Device::current()`. `Device{}` lets machines with any GPU share a CPU's engine.
  std::optional<Device> device{};
  /// By default `Host::current()`.
  std::optional<Host> host{};
  /// Set it to false if all of the engine's code runs on the device, as a TensorRT plan's does.
  /// Of the host, only the OS and the architecture then count.
  bool has_cpu_code = true;

  /// The digest of the weights, from `digest_of` or `Sha256`. Required, even if there are none.
  std::optional<Digest> weights{};
  /// Whether the engine can take other weights after its build, as with TensorRT's `kREFIT`. They
  /// are then no part of the key.
  bool refittable = false;
  /// Whether it can take only the weights that it was built with, as with `kREFIT_IDENTICAL`.
  bool refit_identical = false;
  /// Whether it is built without its weights, as with `kSTRIP_PLAN`, and so always needs a refit.
  bool stripped = false;
  /// Gives the engine's bytes with this request's weights put in. Without it, an engine that holds
  /// other weights is a miss. An exception from it passes through.
  std::function<Bytes(const Engine&)> refit{};

  /// Whether the setting may be stored as it is.
  bool shows(const std::string& setting) const {
    const EngineSetting& value = settings.at(setting);
    const bool is_text = std::holds_alternative<std::string>(value) ||
                         std::holds_alternative<std::vector<std::string>>(value);
    return !is_text || settings_shown.contains(setting);
  }
  bool takes_any_weights() const noexcept { return refittable && !refit_identical; }
};

}  // namespace preheat
