// Hits, puts, saves and loads, beside bare reads and writes of the same bytes.

#include <thread>

#include "store/workload.hpp"

namespace preheat::bench {
namespace {

void hit(benchmark::State& state) {
  const auto count = static_cast<std::size_t>(state.range(0));
  Workload work(count, state.range(1));
  compare(
      state, [&] { return mean_of(count, [&](std::size_t i) { work.hit(i); }); },
      [&] { return mean_of(count, [&](std::size_t i) { work.read(i); }); });
}
BENCHMARK(hit)->Args({1000, 1 << 10})->Args({1000, 32 << 10})->Iterations(101);
BENCHMARK(hit)->Args({1, 512 << 20})->Iterations(7);

/// The time on two threads, each with half of the keys, over the time on one.
void second_thread(benchmark::State& state) {
  static constexpr std::size_t half = 500;
  Workload work(2 * half, 1 << 10);
  const auto slowdown = [](auto step) {
    const auto sweep = [&](std::size_t first) {
      for (std::size_t i = 0; i < 20 * half; ++i) step(first + i % half);
    };
    const double alone = seconds_of([&] { sweep(0); }) + seconds_of([&] { sweep(half); });
    return seconds_of([&] {
             const std::jthread other(sweep, half);
             sweep(0);
           }) /
           alone;
  };
  compare(
      state, [&] { return slowdown([&](std::size_t i) { work.hit(i); }); },
      [&] { return slowdown([&](std::size_t i) { work.read(i); }); });
}
BENCHMARK(second_thread)->Iterations(15);

void put(benchmark::State& state) {
  const auto count = static_cast<std::size_t>(state.range(0));
  const Bytes content = testing::random_bytes(state.range(1));
  Workload work(0, 0);
  std::size_t number = 0;
  const auto ours = [&](std::size_t) {
    require(work.manager.put(kernel, numbered_key(++number), content));
  };
  const auto bare = [&](std::size_t) {
    bare_write(work.scratch / "bare" / std::to_string(++number), content.view());
  };
  compare(state, [&] { return mean_of(count, ours); }, [&] { return mean_of(count, bare); });
}
BENCHMARK(put)->Args({500, 1 << 10})->Args({500, 32 << 10})->Args({1, 128 << 20})->Iterations(7);

/// Each round writes to a fresh folder. None is removed until the end, since ext4 is slow to
/// create files where others have just been removed.
void save_or_load(benchmark::State& state, bool loads) {
  Workload work(state.range(0), state.range(1));
  const std::string bundle = work.scratch / "bundle";
  work.manager.save(bundle);
  const Bytes content = testing::random_bytes(work.size);
  const Bytes joined = testing::random_bytes(work.size * work.keys.size());
  int round = 0;
  const auto in_fresh_folder = [&](auto step) {
    const std::filesystem::path folder = work.scratch / std::to_string(++round);
    std::filesystem::create_directory(folder);
    sync();
    return seconds_of([&] { step(folder); });
  };
  const auto ours = [&](const std::filesystem::path& folder) {
    const CacheInfo info = loads ? ArtifactManager({.dir = folder}).load(bundle)
                                 : work.manager.save(folder / "bundle");
    require(info.count() == work.keys.size());
  };
  const auto bare = [&](const std::filesystem::path& folder) {
    loads ? bare_read(bundle, joined.size()) : bare_write(folder / "bundle", joined.view());
    for (std::size_t i = 0; i < work.keys.size(); ++i) {
      loads ? bare_write(folder / work.keys[i].text(), content.view()) : work.read(i);
    }
  };
  compare(state, [&] { return in_fresh_folder(ours); }, [&] { return in_fresh_folder(bare); });
}

void save(benchmark::State& state) { save_or_load(state, false); }
void load(benchmark::State& state) { save_or_load(state, true); }
BENCHMARK(save)->Args({5000, 4 << 10})->Args({2, 128 << 20})->Iterations(3);
BENCHMARK(load)->Args({5000, 4 << 10})->Args({2, 128 << 20})->Iterations(3);

}  // namespace
}  // namespace preheat::bench
