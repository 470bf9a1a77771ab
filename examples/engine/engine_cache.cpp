// A small graph compiler with an engine cache. It fuses elementwise operators into one loop of C++,
// and its engine is the shared object that the system's compiler makes of that, followed by the one
// weight. The engines live in a store of the program's own.

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <fmt/ranges.h>

#include <preheat/core/shared_library.hpp>
#include <preheat/engine/engine_cache.hpp>

#include "map_store.hpp"
#include "support/cpp_compiler.hpp"

namespace {

using preheat::Graph;
using preheat::Op;
using Vector = std::array<float, 4>;

/// `(x - y) * scale`, or `(y - x) * scale`: the same operators, and another meaning.
Graph scaled_difference(bool swapped) {
  Graph graph;
  const preheat::TensorMeta vector{.shape = {4}, .stride = {1}};
  const auto x = graph.add_input("x", vector);
  const auto y = graph.add_input("y", vector);
  const auto scale = graph.add({.op = Op::get_attr, .target = "scale"});
  const auto difference = graph.add({.target = "-", .args = {swapped ? y : x, swapped ? x : y}});
  graph.add_output({graph.add({.target = "*", .args = {difference, scale}})});
  return graph;
}

std::string generate(const Graph& graph) {
  std::string body;
  for (const preheat::NodeId id : graph.ids()) {
    const preheat::Node& node = graph[id];
    const auto input = [&](int position) { return index_of(graph.inputs(id)[position]); };
    if (node.op == Op::placeholder) {
      body += fmt::format("float v{0} = inputs[{0}][i];\n", index_of(id));
    } else if (node.op == Op::get_attr) {
      body += fmt::format("float v{} = scale;\n", index_of(id));
    } else if (node.op == Op::output) {
      body += fmt::format("out[i] = v{};\n", input(0));
    } else {
      body +=
          fmt::format("float v{} = v{} {} v{};\n", index_of(id), input(0), node.target, input(1));
    }
  }
  return fmt::format(R"(
extern "C" void run(const float* const* inputs, float scale, float* out) {{
  for (int i = 0; i < 4; ++i) {{ {} }}
}})",
                     body);
}

preheat::Bytes join(const preheat::Bytes& code, float scale) {
  return std::string(code.view()).append(reinterpret_cast<const char*>(&scale), sizeof scale);
}

std::pair<preheat::Bytes, float> split(const preheat::Engine& engine) {
  float scale = 0;
  const std::size_t code_size = engine.bytes.size() - sizeof scale;
  std::memcpy(&scale, engine.bytes.data() + code_size, sizeof scale);
  return {engine.bytes.slice(0, code_size), scale};
}

class Runtime {
 public:
  explicit Runtime(preheat::ArtifactManager& manager) : cache_(manager) {}

  /// Runs the graph on {5, 6, 7, 8} and {1, 1, 1, 1}, and says how it came by its engine.
  std::pair<Vector, std::string> run(const Graph& graph, float scale) {
    const preheat::EngineRequest request{
        .name = "scaled_difference",
        .inputs = {{.shape = preheat::Shape{4}}, {.shape = preheat::Shape{4}}},
        .settings = {{"flags", compiler_.flags()}, {"target", compiler_.target()}},
        .settings_shown = {"flags", "target"},
        .compiler = "loop fuser 1",
        .compiler_version = compiler_.version(),
        .device = preheat::Device{},  // The engine runs on the CPU, even beside a GPU.
        .weights = preheat::digest_of(scale),
        .refittable = true,
        .refit = [&](const preheat::Engine& other) { return join(split(other).first, scale); },
    };
    std::string how = "hit";
    const preheat::CachedEngine engine = cache_.get_or_build(graph, request, [&] {
      how = "built";
      return preheat::Engine{.bytes = join(compiler_.compile(generate(graph)), scale),
                             .input_names = {"x", "y"},
                             .output_names = {"out"}};
    });

    if (engine.was_refitted) how = "refitted";

    const auto [code, weight] = split(engine);
    const preheat::SharedLibrary library(code);
    const Vector x = {5, 6, 7, 8};
    const Vector y = {1, 1, 1, 1};
    const std::array inputs = {x.data(), y.data()};
    Vector out{};
    library.function<void(const float* const*, float, float*)>("run")(inputs.data(), weight,
                                                                      out.data());
    return {out, how};
  }

 private:
  example::CppCompiler compiler_;
  preheat::EngineCache cache_;
};

}  // namespace

int main() try {
  // Without these two lines, the engines go to the disk cache.
  const auto store = std::make_shared<example::MapStore>();
  preheat::ArtifactManager::global().set_store(preheat::ArtifactType::engine, store);
  Runtime runtime(preheat::ArtifactManager::global());

  const auto show = [&](bool swapped, float scale, const Vector& expected) {
    const auto [out, how] = runtime.run(scaled_difference(swapped), scale);
    fmt::print("({}) * {} = {}: {}\n", swapped ? "y - x" : "x - y", scale, out, how);
    if (out != expected) throw std::runtime_error("that result is wrong");
  };
  show(false, 2, {8, 10, 12, 14});
  show(false, 2, {8, 10, 12, 14});
  show(false, 3, {12, 15, 18, 21});
  show(true, 2, {-8, -10, -12, -14});
  fmt::print("the store holds {} engines\n", store->list(preheat::ArtifactType::engine).size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
