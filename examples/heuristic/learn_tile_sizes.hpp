#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <preheat/heuristic/auto_heuristic.hpp>
#include <preheat/heuristic/train.hpp>

// The whole loop, for any kernel over a matrix: autotune and log, train, and then decide.

namespace example {

namespace heuristic = preheat::heuristic;

struct Shape {
  int rows = 0;
  int columns = 0;
};

struct TiledKernel {
  std::string name{};
  preheat::Device device{};
  std::vector<std::string> tiles{};
  int longest_side = 0;
  std::function<double(Shape, const std::string& tile)> seconds{};
};

/// What a compiler does for each problem. The settings say whether it logs or decides.
inline std::string choose_tile(const TiledKernel& kernel, Shape shape,
                               heuristic::Runtime& runtime) {
  const heuristic::AutoHeuristic tile(
      {.name = kernel.name,
       .choices = kernel.tiles,
       .fallback = [&] { return kernel.tiles.front(); },
       .context = heuristic::Context().add("rows", shape.rows).add("columns", shape.columns),
       .feedback = [&](const std::string& choice) { return kernel.seconds(shape, choice); }},
      runtime);
  return tile.choice();
}

/// Half of the sides are powers of two, which caches like least.
inline Shape random_shape(int longest_side, std::mt19937& random) {
  const auto side = [&] {
    const double bits = std::uniform_real_distribution<>(5, std::log2(longest_side))(random);
    return static_cast<int>(std::exp2(random() % 2 == 0 ? std::round(bits) : bits));
  };
  return {side(), side()};
}

inline void learn_tile_sizes(const TiledKernel& kernel) {
  std::mt19937 random(1);
  const std::vector<std::string> names = {kernel.name};

  // 1. As with PREHEAT_HEURISTIC_COLLECT: time every tile, and log the timings.
  preheat::ArtifactManager collector({.heuristic_collect = names});
  heuristic::Runtime collecting(collector, kernel.device);
  for (int i = 0; i < 200; ++i)
    choose_tile(kernel, random_shape(kernel.longest_side, random), collecting);

  // 2. As with `preheat heuristic train LOG --install`.
  const auto log_path = collecting.log_path(kernel.name);
  const heuristic::Model model = heuristic::train(heuristic::Log::read({log_path}));
  if (!collecting.models().install(model)) throw std::runtime_error("the cache is not writable");
  fmt::print("learned from {} shapes in {}\n", model.data().contexts, log_path.string());

  // 3. As with PREHEAT_HEURISTIC_USE, in a later run. It times the tiles only to grade the choice.
  preheat::ArtifactManager user(
      {.heuristic_collect = std::vector<std::string>(), .heuristic_use = names});
  heuristic::Runtime deciding(user, kernel.device);
  constexpr int questions = 40;
  std::map<std::string, double> slowdown;
  for (int i = 0; i < questions; ++i) {
    const Shape shape = random_shape(kernel.longest_side, random);
    std::map<std::string, double> times;
    for (const std::string& tile : kernel.tiles)
      times["always " + tile] = kernel.seconds(shape, tile);
    times["the model"] = times.at("always " + choose_tile(kernel, shape, deciding));
    const double best =
        std::ranges::min_element(times, {}, [](const auto& t) { return t.second; })->second;
    for (const auto& [policy, time] : times) slowdown[policy] += std::log(time / best) / questions;
  }
  fmt::print("on {} more shapes, slower than autotuning by:\n", questions);
  for (const auto& [policy, mean] : slowdown)
    fmt::print("  {:<14} {:5.1f}%\n", policy, 100 * std::expm1(mean));
}

}  // namespace example
