#pragma once

#include <array>
#include <map>
#include <string>

#include <fmt/format.h>

#include <preheat/graph/graph.hpp>

namespace example {

/// Every value in these graphs is a vector of this many floats.
inline constexpr int width = 64;
using Vector = std::array<float, width>;
using GraphFunction = void(const float* const* inputs, float* const* outputs);

/// C++ for the function `run`, which computes a graph.
inline std::string source_of(const preheat::Graph& graph) {
  static const std::map<std::string, std::string> formulas = {
      {"add", "{0} + {1}"},
      {"mul", "{0} * {1}"},
      {"relu", "{0} > 0 ? {0} : 0"},
      {"softsign", "{0} / (1 + __builtin_fabsf({0}))"},
  };
  const auto element = [](const preheat::Value& value) {
    return value.kind() == preheat::Value::Kind::node
               ? fmt::format("v{}[i]", index_of(value.node()))
               : fmt::format("float({:a})", value.real());
  };
  const std::string loop = fmt::format("for (int i = 0; i < {}; ++i)", width);

  std::string source = R"(extern "C" void run(const float* const* in, float* const* out) {)";
  for (const preheat::NodeId id : graph.ids()) {
    const preheat::Node& node = graph[id];
    if (node.op == preheat::Op::placeholder) {
      source += fmt::format("const float* v{} = *in++;\n", index_of(id));
    } else if (node.op == preheat::Op::output) {
      for (const preheat::NodeId result : graph.inputs(id)) {
        source += fmt::format("{} (*out)[i] = {}; ++out;\n", loop, element(result));
      }
    } else {
      const std::string formula =
          fmt::format(fmt::runtime(formulas.at(node.target)), element(node.args.front()),
                      element(node.args.back()));
      source +=
          fmt::format("float v{0}[{1}]; {2} v{0}[i] = {3};\n", index_of(id), width, loop, formula);
    }
  }
  return source + "}";
}

}  // namespace example
