#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include <benchmark/benchmark.h>

namespace preheat::bench {

/// The seconds that `work()` takes.
template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Runs both sides in turn, once for each iteration, so that a machine's moods reach them alike.
/// Each returns the seconds that it measured. Reports the medians as `ours` and `beside`.
template <class Ours, class Beside>
void compare(benchmark::State& state, const Ours& ours, const Beside& beside) {
  std::vector<double> our_times;
  std::vector<double> other_times;
  while (state.KeepRunning()) {
    our_times.push_back(ours());
    other_times.push_back(beside());
  }
  state.counters["ours"] = median(our_times);
  state.counters["beside"] = median(other_times);
}

}  // namespace preheat::bench
