#include <cstdlib>
#include <random>
#include <string>

#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/graph_file.hpp>
#include <preheat/graph/region_tracker.hpp>

#include "support/compare.hpp"

namespace preheat::bench {
namespace {

const Value& activation() {
  static const Value meta = TensorMeta{.shape = {8, 512, 4096}, .stride = {2097152, 4096, 1}};
  return meta;
}

NodeId add_call(Graph& graph, std::string target, std::vector<Value> args) {
  return graph.add({.target = std::move(target), .args = std::move(args), .out = activation()});
}

/// One long chain of equal nodes.
Graph chain(std::size_t size) {
  Graph graph;
  NodeId x = graph.add_input("x", activation());
  while (graph.size() < size) x = add_call(graph, "relu", {x});
  return graph;
}

/// Residual layers of 50 nodes, with weights, a shared mask and an in-place write.
Graph layers(std::size_t size) {
  Graph graph;
  NodeId x = graph.add_input("x", activation());
  const NodeId mask = graph.add_input("mask", activation());
  while (graph.size() < size) {
    for (int half = 0; half < 2; ++half) {
      NodeId y = x;
      for (int i = 0; i < 16; ++i) {
        // The halves begin alike, as with a norm.
        const std::string target = fmt::format("op{}", i < 6 ? i : i + 16 * half);
        y = add_call(graph, target,
                     {y, i % 3 == 0 ? graph.add_input("", activation()) : Value(1e-5)});
      }
      y = add_call(graph, "mask", {y, mask, half});
      y = graph.add(
          {.target = "relu_", .args = {y}, .out = activation(), .mutates = {y}, .aliases = {y}});
      x = add_call(graph, "add", {x, y});
    }
  }
  return graph;
}

/// A few operators, wired at random: very many small repeats, and no large one.
Graph tangle(std::size_t size) {
  std::mt19937 random(1);
  Graph graph;
  graph.add_input("x", activation());
  const auto recent = [&] {
    const std::size_t back = random() % std::min<std::size_t>(graph.size(), 8);
    return static_cast<NodeId>(graph.size() - 1 - back);
  };
  while (graph.size() < size) {
    const std::string target = fmt::format("op{}", random() % 8);
    add_call(graph, target, {recent(), recent()});
  }
  return graph;
}

void hash(const Graph& graph) { benchmark::DoNotOptimize(fingerprint(graph)); }

std::size_t track_and_find(const Graph& graph) {
  RegionTracker tracker;
  for (const NodeId id : graph.ids()) {
    const Node& node = graph[id];
    tracker.track(id, node.source.value_or(SourcePosition()), node.state);
  }
  std::size_t saved = 0;
  for (const RegionGroup& group : tracker.identical_regions(graph)) saved += group.nodes_saved();
  return saved;
}

/// The work on a graph, beside the same on a graph of a tenth the size.
template <auto Make, auto Work>
void tenfold(benchmark::State& state) {
  const Graph large = Make(state.range());
  const Graph small = Make(state.range() / 10);
  compare(
      state, [&] { return seconds_of([&] { Work(large); }); },
      [&] { return seconds_of([&] { Work(small); }); });
}

void sizes(benchmark::internal::Benchmark* cases) {
  cases->RangeMultiplier(10)->Range(10'000, 1'000'000);
}

BENCHMARK(tenfold<layers, hash>)->Name("fingerprint")->Apply(sizes)->Iterations(5);
BENCHMARK(tenfold<layers, track_and_find>)->Name("layers")->Apply(sizes)->Iterations(5);
BENCHMARK(tenfold<chain, track_and_find>)->Name("chain")->Apply(sizes)->Iterations(5);
BENCHMARK(tenfold<tangle, track_and_find>)->Name("tangle")->Apply(sizes)->Iterations(3);

/// Tracking and finding, on the graph in the file that PREHEAT_BENCH_GRAPH names.
void model(benchmark::State& state) {
  const char* path = std::getenv("PREHEAT_BENCH_GRAPH");
  if (!path) {
    state.SkipWithError("PREHEAT_BENCH_GRAPH names no graph");
    return;
  }
  const Graph graph = read_graph(path);
  std::vector<double> times;
  while (state.KeepRunning()) {
    times.push_back(
        seconds_of([&] { state.counters["saved"] = static_cast<double>(track_and_find(graph)); }));
  }
  state.counters["ours"] = median(times);
}
BENCHMARK(model)->Iterations(11);

}  // namespace
}  // namespace preheat::bench
