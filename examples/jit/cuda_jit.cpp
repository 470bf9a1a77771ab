// A JIT for the GPU: it compiles a sweep of matmul kernels, or the .cu files that you name, through
// NVRTC unless they are cached. That needs no GPU. With one, it also loads every cubin, and
// launches the sweep's kernels and checks their results.

#include <charconv>

#include <preheat/compilers/nvrtc.hpp>
#include <preheat/core/device.hpp>
#include <preheat/core/file.hpp>

#include "job.hpp"
#include "support/gpu.hpp"
#include "support/matmul.hpp"

namespace {

using namespace example;

/// A file's text, as NVRTC must have it: it would refuse a byte-order mark, and let a comment run
/// on past a lone carriage return.
std::string read_source(const std::string& path) {
  std::string text(preheat::read_file(path).view());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

std::string tiled_matmul(unsigned tile, unsigned unroll) {
  return fmt::format("constexpr int tile = {}, steps = {};", tile, unroll) + R"(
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
})";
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
  if (!arguments.options.contains("--arch")) return default_architecture();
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
  const bool can_run = preheat::Device::current().compute_capability == architecture;

  const std::vector<std::string> options = {fmt::format("-arch=sm_{}", architecture), "--std=c++20",
                                            "-I" TOOLKIT_HEADERS, "-I" TOOLKIT_HEADERS "/cccl"};
  const auto get = [&](const std::string& name, const std::string& source) {
    const preheat::NvrtcResult result = preheat::compile_nvrtc(
        {.source = source, .options = options, .name = name}, preheat::ArtifactManager::global(),
        [&](const preheat::Bytes& hit) { return !can_run || loads_as<GpuModule>(hit); });
    job.count(result.code, result.was_cached);
    return result.code;
  };

  for (const std::string& file : arguments.files) {
    const preheat::Bytes cubin = get(file, read_source(file));
    if (can_run) const GpuModule loaded(cubin);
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
    fmt::print("no kernel ran: there is no sm_{} GPU here\n", architecture);
  } else {
    const char* outcome = arguments.files.empty() ? "ran and gave the right product" : "loaded";
    fmt::print("every kernel {} on {}\n", outcome, preheat::Device::current());
  }
  job.finish();
} catch (const std::exception& error) {
  return example::report_failure(error,
                                 "cuda_jit [--load BLOB] [--save BLOB] [--arch 90] [FILE.cu...]");
}
