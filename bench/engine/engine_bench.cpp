#include <fstream>
#include <stdexcept>
#include <string>

#include <preheat/engine/engine_cache.hpp>

#include "support/compare.hpp"
#include "support/memory.hpp"
#include "support/scratch.hpp"

namespace preheat::bench {
namespace {

/// Has the kernel count the peak from here on, and returns the memory in use.
double restart_peak() {
  std::ofstream("/proc/self/clear_refs") << "5";
  return memory("VmRSS");
}

/// A model of 1,000 nodes, since a check hashes the graph too.
Graph chain() {
  Graph graph;
  NodeId last = graph.add_input("x", TensorMeta{.shape = {8, 1024}});
  for (int i = 0; i < 1000; ++i) last = graph.add({.target = "add", .args = {last, i}});
  graph.add_output({last});
  return graph;
}

/// Inserts an engine of `range(0)` MiB, and then checks for it, each time through a fresh manager.
void engine(benchmark::State& state) {
  const testing::Scratch scratch;
  const Graph graph = chain();
  const EngineRequest request{.inputs = {{Shape{8, 1024}}},
                              .compiler = "bench",
                              .compiler_version = "1",
                              .device = Device{"NVIDIA H100", 90},
                              .weights = sha256("")};
  const auto size = static_cast<std::size_t>(state.range(0)) << 20;
  {
    const Engine built{.bytes = testing::random_bytes(size)};
    ArtifactManager manager({.dir = scratch.path()});
    const double before = restart_peak();
    if (!EngineCache(manager).insert(graph, request, built)) throw std::runtime_error("not stored");
    state.counters["insert_memory"] = memory("VmHWM") - before;
  }

  std::vector<double> times;
  double copied = 0;
  while (state.KeepRunning()) {
    std::optional<CachedEngine> hit;
    const double before = restart_peak() - memory("RssFile") - memory("RssShmem");
    times.push_back(seconds_of([&] {
      ArtifactManager manager({.dir = scratch.path()});
      hit = EngineCache(manager).check(graph, request);
    }));
    if (hit.value().bytes.size() != size) throw std::runtime_error("another engine came back");
    // The peak, less the mapped pages of the file, which are the page cache's own.
    copied = std::max(copied, memory("VmHWM") - memory("RssFile") - memory("RssShmem") - before);
  }
  state.counters["check_seconds"] = median(times);
  state.counters["check_memory"] = copied;
}
BENCHMARK(engine)->Arg(512)->Iterations(9);

}  // namespace
}  // namespace preheat::bench
