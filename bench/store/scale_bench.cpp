// Whether the cost of a put, or of a start, grows with the number of entries.

#include "store/workload.hpp"

namespace preheat::bench {
namespace {

/// A cache that is full of entries of 1 KiB, and flushed to disk.
class FullCache {
 public:
  explicit FullCache(std::size_t entries)
      : config_{.dir = scratch_ / "cache", .max_size = entries * (4096 + 128)} {
    puts(entries);
    sync();
  }

  /// The mean seconds of a put.
  double puts(std::size_t count) {
    ArtifactManager manager(config_);
    return mean_of(
        count, [&](std::size_t) { require(manager.put(kernel, numbered_key(++last_), content_)); });
  }

  /// The mean seconds to make a manager, get one hit and end.
  double starts() {
    const Key key = numbered_key(last_);
    return mean_of(
        100, [&](std::size_t) { require(ArtifactManager(config_).get(kernel, key).has_value()); });
  }

 private:
  testing::Scratch scratch_;
  Config config_;
  Bytes content_ = testing::random_bytes(1 << 10);
  std::size_t last_ = 0;
};

/// Replaces every entry once, so that the mean holds a whole scan. Both sides evict only entries
/// that have reached the disk, and do the same number of puts.
void full_put(benchmark::State& state) {
  constexpr std::size_t few = 1000;
  const auto many = static_cast<std::size_t>(state.range(0));
  FullCache large(many);
  FullCache small(few);
  double large_sum = 0;
  double small_sum = 0;
  const std::size_t rounds = many / few;
  while (state.KeepRunning()) {
    for (std::size_t round = 0; round < rounds; ++round) {
      large_sum += large.puts(few);
      sync();
      small_sum += small.puts(few);
      sync();
    }
  }
  state.counters["ours"] = large_sum / static_cast<double>(rounds);
  state.counters["beside"] = small_sum / static_cast<double>(rounds);
}
BENCHMARK(full_put)->Arg(100'000)->Iterations(1);

/// The same work as the Python peers get, beside the least that a cache of files must do for it.
void full_put_alone(benchmark::State& state) {
  const auto entries = static_cast<std::size_t>(state.range(0));
  FullCache cache(entries);
  const Workload bare(entries, 1 << 10);
  const std::string content = testing::random_bytes(bare.size);
  const auto replace = [&](std::size_t i) {
    require(unlink(bare.paths[i].c_str()) == 0);
    bare_write(bare.paths[i] + "-next", content);
  };
  compare(state, [&] { return cache.puts(entries); }, [&] { return mean_of(entries, replace); });
}
BENCHMARK(full_put_alone)->Arg(10'000)->Iterations(1);

void start(benchmark::State& state) {
  FullCache large(state.range(0));
  FullCache small(10);
  compare(state, [&] { return large.starts(); }, [&] { return small.starts(); });
}
BENCHMARK(start)->Arg(100'000)->Iterations(15);

}  // namespace
}  // namespace preheat::bench
