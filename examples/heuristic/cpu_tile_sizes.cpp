// Learns which tile size transposes a matrix of any shape fastest on this CPU.

#include <chrono>
#include <cstdio>
#include <limits>
#include <numeric>

#include "learn_tile_sizes.hpp"

namespace {

void transpose(const float* in, float* out, example::Shape shape, int tile) {
  for (int top = 0; top < shape.rows; top += tile) {
    for (int left = 0; left < shape.columns; left += tile) {
      for (int row = top; row < std::min(top + tile, shape.rows); ++row) {
        for (int column = left; column < std::min(left + tile, shape.columns); ++column) {
          out[column * shape.rows + row] = in[row * shape.columns + column];
        }
      }
    }
  }
}

}  // namespace

int main() try {
  constexpr int longest_side = 1024;
  std::vector<float> in(longest_side * longest_side);
  std::vector<float> out(in.size());
  std::iota(in.begin(), in.end(), 0.0F);

  const auto seconds = [&](example::Shape shape, const std::string& tile) {
    using Clock = std::chrono::steady_clock;
    std::chrono::duration<double> best(std::numeric_limits<double>::infinity());
    for (int run = 0; run < 3; ++run) {
      const auto start = Clock::now();
      transpose(in.data(), out.data(), shape, std::stoi(tile));
      best = std::min<decltype(best)>(best, Clock::now() - start);
    }
    if (out[1] != in[shape.columns]) throw std::logic_error("the transpose is wrong");
    return best.count();
  };
  example::learn_tile_sizes({.name = "cpu_transpose",
                             .device = {},  // No GPU, even where there is one.
                             .tiles = {"16", "4", "8", "32", "128"},
                             .longest_side = longest_side,
                             .seconds = seconds});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
