// Whether a long-lived server's memory, or the cost of explaining a miss, grows with its keys.

#include "store/workload.hpp"
#include "support/memory.hpp"

namespace preheat::bench {
namespace {

/// The peak of resident memory after `range(0)` distinct keys, beside that after a tenth of them.
/// It is of the whole process, so run this benchmark alone.
void server_memory(benchmark::State& state) {
  const testing::Scratch scratch;
  ArtifactManager manager({.dir = scratch / "cache", .max_size = 20'000'000});
  const Bytes content = testing::random_bytes(1 << 10);
  std::size_t keys = 0;
  const auto peak_after = [&](std::size_t count) {
    for (; keys < count; ++keys) require(manager.put(kernel, numbered_key(keys), content));
    return memory("VmHWM");
  };
  while (state.KeepRunning()) {
    state.counters["beside"] = peak_after(state.range(0) / 10);
    state.counters["ours"] = peak_after(state.range(0));
  }
}
BENCHMARK(server_memory)->Arg(2'000'000)->Iterations(1);

/// A subject of ten entries among `range(0)`, beside the same among a hundredth as many.
void explain(benchmark::State& state) {
  const auto matmul = [](std::size_t arch) {
    return KeyBuilder("matmul").add_shown("arch", arch).build();
  };
  const auto explainer = [&](Workload& work, std::size_t others) {
    for (std::size_t i = 0; i < others; ++i) {
      require(work.manager.put(kernel, KeyBuilder(std::to_string(i / 10)).add("n", i).build(), {}));
    }
    for (std::size_t arch = 0; arch < 10; ++arch)
      require(work.manager.put(kernel, matmul(arch), {}));
    return [&work, wanted = matmul(90)] {
      return mean_of(100, [&](std::size_t) {
        require(work.manager.explain(kernel, wanted).nearest.has_value());
      });
    };
  };
  Workload large(0, 0);
  Workload small(0, 0);
  compare(state, explainer(large, state.range(0)), explainer(small, state.range(0) / 100));
}
BENCHMARK(explain)->Arg(60'000)->Iterations(15);

}  // namespace
}  // namespace preheat::bench
