// Gets the cubin of a kernel that includes CUB, and prints the seconds that this took.
// usage: nvrtc_once cached|bare

#include <chrono>
#include <cstdio>

#include <preheat/compilers/nvrtc.hpp>

int main(int argc, char** argv) try {
  const preheat::NvrtcProgram program{
      .source = R"(
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void sum(const float* in, float* out) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  const float total = Reduce(storage).Sum(in[blockIdx.x * 256 + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
})",
      .options = {"-arch=sm_90", "-I" TOOLKIT_HEADERS "/cccl", "-I" TOOLKIT_HEADERS}};
  const bool is_bare = argc > 1 && std::string_view(argv[1]) == "bare";
  const auto start = std::chrono::steady_clock::now();
  const preheat::NvrtcResult result =
      is_bare ? preheat::detail::NvrtcCompilation(program, "").result() : compile_nvrtc(program);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{} {}\n", elapsed.count(), result.was_cached);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
