#pragma once

#include <string>

#include <preheat/engine/engine_cache.hpp>

namespace preheat::testing {

/// What tells apart graphs that have the same operators.
struct Meaning {
  bool swapped = false;
  int factor = 2;
  int axis = 0;
};

/// `softmax((x - y) * factor, axis)`. Every node's name starts with `prefix`.
inline Graph sample_graph(const Meaning& meaning = {}, const std::string& prefix = "") {
  Graph graph;
  const NodeId x = graph.add_input(prefix + "x", TensorMeta{.shape = {8, 3}});
  const NodeId y = graph.add_input(prefix + "y", TensorMeta{.shape = {8, 3}});
  const NodeId difference = graph.add({.name = prefix + "sub",
                                       .target = "sub",
                                       .args = {meaning.swapped ? y : x, meaning.swapped ? x : y}});
  const NodeId product =
      graph.add({.name = prefix + "mul", .target = "mul", .args = {difference, meaning.factor}});
  graph.add_output({graph.add({.name = prefix + "softmax",
                               .target = "softmax",
                               .args = {product},
                               .kwargs = {{"dim", meaning.axis}}})});
  return graph;
}

inline EngineRequest sample_request() {
  return {
      .name = "model",
      .inputs = {{.shape = Shape{8, 3}},
                 {.shape = ShapeRange{{1, 3}, {8, 3}, {32, 3}}, .dtype = "float16"}},
      .settings = {{"workspace", 1024},
                   {"sparse", false},
                   {"tolerance", 0.5},
                   {"mode", "fast"},
                   {"precisions", std::vector<std::string>{"fp16", "fp32"}}},
      .settings_shown = {"mode", "precisions"},
      .compiler = "tensorrt",
      .compiler_version = "10.3",
      .device = Device{"NVIDIA A100", 80, 166912, 108, 12040},
      .host = Host{"x86_64", {"avx2"}, "Linux", "glibc 2.36"},
      .has_cpu_code = false,
      .weights = sha256("weights"),
  };
}

}  // namespace preheat::testing
