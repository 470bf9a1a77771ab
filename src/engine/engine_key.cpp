#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/core/key_builder.hpp>
#include <preheat/detail/core/hardware.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/engine/engine_key.hpp>
#include <preheat/engine/request.hpp>
#include <preheat/engine/source.hpp>

namespace preheat {
namespace {

/// As in `float32[8,3] contiguous` or `float16[1..8..32,3] contiguous`.
std::string describe_input(const InputSpec& input) {
  std::vector<std::string> sizes;
  if (const auto* range = std::get_if<ShapeRange>(&input.shape)) {
    for (std::size_t i = 0; i < range->min.size(); ++i) {
      sizes.push_back(range->min[i] == range->max[i]
                          ? std::to_string(range->min[i])
                          : fmt::format("{}..{}..{}", range->min[i], range->opt[i], range->max[i]));
    }
  } else {
    for (const auto size : std::get<Shape>(input.shape)) sizes.push_back(std::to_string(size));
  }
  return fmt::format("{}[{}] {}", input.dtype, fmt::join(sizes, ","), input.layout);
}

void check_input(std::size_t position, const InputSpec& input) {
  const auto require = [&](bool condition, std::string_view otherwise) {
    if (!condition) throw Error(ErrorCode::invalid_argument, "input {} {}", position, otherwise);
  };
  const auto* range = std::get_if<ShapeRange>(&input.shape);
  // A size of -1 would put engines for different ranges under one key.
  for (const auto size : range ? range->min : std::get<Shape>(input.shape)) {
    require(size >= 0, "has a negative size; give a dynamic input a ShapeRange");
  }
  if (!range) return;
  const auto& [min, opt, max] = *range;
  require(min.size() == opt.size() && opt.size() == max.size(),
          "has min, opt and max shapes of different ranks");
  for (std::size_t i = 0; i < min.size(); ++i) {
    require(min[i] <= opt[i] && opt[i] <= max[i], "needs min <= opt <= max in every dimension");
  }
}

void check_request(const EngineRequest& request) {
  if (!request.weights) {
    throw Error(ErrorCode::invalid_argument,
                "the request for {} has no digest of its weights; set weights = digest_of(...)",
                detail::quote(request.name));
  }
  if (request.compiler.empty() || request.compiler_version.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "the request for {} must name its compiler and compiler_version",
                detail::quote(request.name));
  }
  for (std::size_t i = 0; i < request.inputs.size(); ++i) check_input(i, request.inputs[i]);
}

void add_settings(KeyBuilder& key, const EngineRequest& request) {
  const auto print = [](const auto& held) { return fmt::format("{}", held); };
  for (const auto& [name, value] : request.settings) {
    if (request.settings_without_effect.contains(name)) continue;
    request.shows(name) ? key.add_shown("setting." + name, value, std::visit(print, value))
                        : key.add("setting." + name, value);
  }
}

void add_machine(KeyBuilder& key, const EngineRequest& request, const Device& device) {
  const Host& host = request.host ? *request.host : Host::current();
  key.add_shown("device", device);
  key.add_shown("platform", std::tie(host.os, host.architecture),
                fmt::format("{} {}", host.os, host.architecture));
  if (request.has_cpu_code || !device.is_gpu()) key.add("host", host);
}

void add_weights(KeyBuilder& key, const EngineRequest& request) {
  key.add_shown("refittable", request.takes_any_weights());
  if (request.refit_identical) key.add_shown("refit_identical", true);
  if (request.stripped) key.add_shown("stripped", true);
  if (!request.takes_any_weights()) key.add("weights", *request.weights);
}

}  // namespace

std::optional<Key> engine_key(const EngineSource& model, const EngineRequest& request) {
  check_request(request);
  const Device* device = request.device ? &*request.device : detail::current_device_if_known();
  if (device == nullptr) return std::nullopt;
  KeyBuilder key(request.name);
  try {
    model.add_to(key);
  } catch (const Error& error) {
    detail::warn("{} is not cached: {}", detail::quote(request.name), error.what());
    return std::nullopt;
  }
  for (std::size_t i = 0; i < request.inputs.size(); ++i) {
    const InputSpec& input = request.inputs[i];
    key.add_shown(fmt::format("input.{}", i), input, describe_input(input));
  }
  add_settings(key, request);
  add_machine(key, request, *device);
  key.add_shown("compiler", request.compiler);
  key.add_shown("compiler_version", request.compiler_version);
  add_weights(key, request);
  return key.build();
}

}  // namespace preheat
