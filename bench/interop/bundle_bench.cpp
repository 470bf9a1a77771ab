// preheat's side of saving, loading and mounting. torch_side.py does the same work with PyTorch.

#include <stdexcept>
#include <string>
#include <vector>

#include <preheat/artifact_manager.hpp>

#include "support/compare.hpp"
#include "support/scratch.hpp"

namespace preheat::bench {
namespace {

constexpr std::size_t artifact_count = 10'000;
constexpr std::size_t artifact_size = 30'000;

std::string key_of(std::size_t i) { return fmt::format("f{:051}", i); }

void require(bool holds) {
  if (!holds) throw std::logic_error("the benchmark's work was not done");
}

void bundle_at_scale(benchmark::State& state) {
  const testing::Scratch scratch;
  ArtifactManager compiler({.dir = scratch / "compiler"});
  for (std::size_t i = 0; i < artifact_count; ++i) {
    compiler.record(ArtifactType::inductor, key_of(i), testing::random_bytes(artifact_size, i));
  }

  std::vector<double> saves;
  std::vector<double> loads;
  std::vector<double> mounts;
  while (state.KeepRunning()) {
    const auto fresh = [&](const char* name) { return scratch / (name + key_of(saves.size())); };
    const auto bundle = fresh("bundle");
    saves.push_back(seconds_of([&] { compiler.save(bundle, {.level = 0}); }));
    loads.push_back(seconds_of([&] {
      require(ArtifactManager({.dir = fresh("loaded")}).load(bundle).count() == artifact_count);
    }));
    mounts.push_back(seconds_of([&] {
      ArtifactManager server({.dir = fresh("mounted")});
      server.mount(bundle);
      require(server.get(ArtifactType::inductor, key_of(artifact_count / 2)).has_value());
    }));
  }
  state.counters["save"] = median(saves);
  state.counters["load"] = median(loads);
  state.counters["mount"] = median(mounts);
}
BENCHMARK(bundle_at_scale)->Iterations(3);

}  // namespace
}  // namespace preheat::bench
