// Learns which tile size transposes a matrix of any shape fastest on this GPU. Without a GPU it
// compiles the kernels, and stops there.

#include <cstdio>
#include <limits>
#include <numeric>

#include <preheat/compilers/nvrtc.hpp>

#include "learn_tile_sizes.hpp"
#include "support/gpu.hpp"

namespace {

constexpr const char* kernel_source = R"(
extern "C" __global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[TILE][TILE + 1];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x;
  for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
    if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
    if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
  }
})";

preheat::Bytes cubin_for(const std::string& target, const std::string& tile) {
  return preheat::compile_nvrtc({.source = kernel_source,
                                 .options = {"-arch=" + target, "-DTILE=" + tile},
                                 .name = "transpose"})
      .code;
}

}  // namespace

int main() try {
  const std::vector<std::string> tiles = {"32", "8", "16", "64"};
  const std::string target = fmt::format("sm_{}", example::default_architecture());
  std::map<std::string, preheat::Bytes> cubins;
  for (const std::string& tile : tiles) cubins[tile] = cubin_for(target, tile);
  if (!preheat::Device::current().is_gpu()) {
    fmt::print("compiled {} kernels for {}; timing them takes a GPU\n", cubins.size(), target);
    return 0;
  }

  constexpr int longest_side = 4096;
  std::vector<float> values(longest_side * longest_side);
  std::iota(values.begin(), values.end(), 0.0F);
  const example::GpuArray in(values);
  const example::GpuArray out(values);
  const std::map<std::string, example::GpuModule> modules(cubins.begin(), cubins.end());

  const auto seconds = [&](example::Shape shape, const std::string& tile) {
    const auto side = static_cast<unsigned>(std::stoi(tile));
    const example::LaunchShape launch{
        .grid = {(shape.columns + side - 1) / side, (shape.rows + side - 1) / side, 1},
        .block = {side, 8, 1}};
    double best = std::numeric_limits<double>::infinity();
    for (int run = 0; run < 10; ++run) {
      best = std::min(best, example::gpu_seconds([&] {
                        modules.at(tile).launch("transpose", launch, in.address(), out.address(),
                                                shape.rows, shape.columns);
                      }));
    }
    return best;
  };
  example::learn_tile_sizes({.name = "cuda_transpose",
                             .device = preheat::Device::current(),
                             .tiles = tiles,
                             .longest_side = longest_side,
                             .seconds = seconds});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
