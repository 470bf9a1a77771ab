// Compiles a model of many layers twice, whole and then one region at a time, and runs both.

#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/shared_library.hpp>
#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/region_tracker.hpp>

#include "support/cpp_compiler.hpp"
#include "vector_compiler.hpp"

namespace {

using example::Vector;
using preheat::Graph;
using preheat::NodeId;
using Values = std::map<NodeId, Vector>;

/// Builds a model as a tracer would, and shows each call to the tracker.
struct Model {
  explicit Model(int layers) {
    NodeId x = input();
    for (int layer = 0; layer < layers; ++layer) {
      const NodeId scaled = call("mul", {x, input()});
      const NodeId gate = call("softsign", {call("add", {scaled, input()})});
      const NodeId update = call("mul", {call("relu", {scaled}), gate});
      x = call("add", {call("mul", {x, 0.875}), update});
    }
    result = x;
    graph.add_output({result});
  }

  NodeId input() {
    const NodeId id = graph.add_input("", vector);
    for (int i = 0; float& element : inputs[id]) {
      element = static_cast<float>((index_of(id) + 7 * i++) % 13) / 16 - 0.25F;
    }
    return id;
  }

  NodeId call(std::string target, std::vector<preheat::Value> args) {
    const NodeId id =
        graph.add({.target = std::move(target), .args = std::move(args), .out = vector});
    tracker.track(id);
    return id;
  }

  preheat::Value vector = preheat::TensorMeta{.shape = {example::width}, .stride = {1}};
  Graph graph;
  preheat::RegionTracker tracker;
  Values inputs;
  NodeId result{};
};

/// Compiles graphs through the cache, and counts what that takes.
class Jit {
 public:
  preheat::SharedLibrary compile(const Graph& graph) {
    // The compiler's key has its version, flags and target. The 1 is the version of source_of.
    const preheat::Key key = compiler_.key("graph", "1 " + fingerprint(graph).hex());
    return preheat::SharedLibrary(preheat::ArtifactManager::global().get_or_compile(
        preheat::ArtifactType::inductor, key, [&](preheat::Inputs& inputs) {
          ++compiles_;
          nodes_ += graph.size();
          return compiler_.compile(example::source_of(graph), inputs);
        }));
  }

  void report(const std::string& what) {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(start_, now);
    fmt::print("{}: {:.3f} s, {} compiled, of {} nodes\n", what, elapsed.count(),
               std::exchange(compiles_, 0), std::exchange(nodes_, 0));
  }

 private:
  example::CppCompiler compiler_{{"-O2", "-ffp-contract=off"}};
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int compiles_ = 0;
  std::size_t nodes_ = 0;
};

void call(const preheat::SharedLibrary& code, const preheat::Region& region, Values& values) {
  std::vector<const float*> inputs(region.inputs.size());
  std::vector<float*> outputs(region.outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = values.at(region.inputs[i]).data();
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = values[region.outputs[i]].data();
  code.function<example::GraphFunction>("run")(inputs.data(), outputs.data());
}

Vector run_whole(const Model& model, Jit& jit) {
  preheat::Region whole{.outputs = {model.result}};
  for (const auto& [id, value] : model.inputs) whole.inputs.push_back(id);
  Values values = model.inputs;
  call(jit.compile(model.graph), whole, values);
  return values.at(model.result);
}

Vector run_by_regions(const Model& model, Jit& jit) {
  const std::vector<preheat::RegionGroup> groups = model.tracker.identical_regions(model.graph);
  std::vector<preheat::SharedLibrary> bodies;
  bodies.reserve(groups.size());
  for (const preheat::RegionGroup& group : groups) bodies.push_back(jit.compile(group.body));

  // Each call of this model is in a region. A real compiler also compiles those that are in none.
  Values values = model.inputs;
  for (const preheat::Task& task : schedule(model.graph, groups)) {
    if (task.region) call(bodies[task.group], *task.region, values);
  }
  return values.at(model.result);
}

}  // namespace

int main() try {
  const Model model(24);
  Jit jit;
  const Vector whole = run_whole(model, jit);
  jit.report("24 layers, whole");
  const Vector by_regions = run_by_regions(model, jit);
  jit.report("24 layers, with regions");
  run_by_regions(Model(80), jit);
  jit.report("80 layers of the same kind");

  fmt::print("the results {}\n", whole == by_regions ? "are equal" : "differ");
  return whole == by_regions ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
