// A JIT for the GPU: it compiles a sweep of matmul kernels, or the .cu files that you name, through
// NVRTC unless they are cached. That needs no GPU. With one, it also loads every cubin, and
// launches the sweep's kernels and checks their results.

#include <charconv>
#include <filesystem>

#include <preheat/core/device.hpp>

#include "job.hpp"
#include "support/cuda_compiler.hpp"
#include "support/gpu.hpp"
#include "support/matmul.hpp"

namespace {

using namespace example;

CudaSource tiled_matmul(unsigned tile, unsigned unroll) {
  return {fmt::format("constexpr int tile = {}, steps = {};", tile, unroll) + R"(
extern "C" __global__ void matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (int first = 0; first < k; first += tile) {
    a_tile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0;
    b_tile[y][x] = first + y < k && column < n ? b[(first + y) * n + column] : 0;
    __syncthreads();
#pragma unroll steps
    for (int i = 0; i < tile; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
})"};
}

void launch_and_check(const preheat::Bytes& cubin, unsigned tile) {
  MatmulProblem problem({61, 67, 71});
  const auto [m, n, k] = problem.shape;
  const GpuArray a(problem.a);
  const GpuArray b(problem.b);
  const GpuArray c(problem.c);
  const GpuModule kernels(cubin);
  const LaunchShape shape{.grid = {(n + tile - 1) / tile, (m + tile - 1) / tile, 1},
                          .block = {tile, tile, 1}};
  kernels.launch("matmul", shape, a.address(), b.address(), c.address(), m, n, k);
  problem.c = c.to_host();
  problem.check();
}

int architecture_of(const Arguments& arguments) {
  if (!arguments.options.contains("--arch")) return CudaCompiler::default_architecture();
  const std::string& text = arguments.options.at("--arch");
  const char* const end = text.data() + text.size();
  int architecture = 0;
  if (std::from_chars(text.data(), end, architecture).ptr != end || architecture <= 0) {
    throw std::invalid_argument("--arch takes a compute capability, such as 90");
  }
  return architecture;
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argc, argv, {"--save", "--load", "--arch"});
  Job job(arguments);
  const int architecture = architecture_of(arguments);
  const CudaCompiler compiler(architecture);
  const bool can_run = preheat::Device::current().compute_capability == architecture;

  const auto load = [&](const preheat::Bytes& cubin) {
    if (can_run) const GpuModule trial(cubin);
  };
  const auto get = [&](const std::string& name, const CudaSource& source) {
    return job.get(compiler.key(name, source), [&] { return compiler.compile(source); }, load);
  };

  for (const std::filesystem::path file : arguments.files) {
    load(get(file.filename(), CudaSource::read(file)));
  }
  if (arguments.files.empty()) {
    for (const unsigned tile : {8, 16, 32}) {
      for (const unsigned unroll : {1, 2, 4, 8}) {
        const preheat::Bytes cubin = get("matmul", tiled_matmul(tile, unroll));
        if (can_run) launch_and_check(cubin, tile);
      }
    }
  }

  if (!can_run) {
    fmt::print("no kernel ran: there is no {} GPU here\n", compiler.target());
  } else {
    const char* outcome = arguments.files.empty() ? "ran and gave the right product" : "loaded";
    fmt::print("every kernel {} on {}\n", outcome, preheat::Device::current());
  }
  job.finish();
} catch (const std::exception& error) {
  return example::report_failure(error,
                                 "cuda_jit [--load BLOB] [--save BLOB] [--arch 90] [FILE.cu...]");
}
