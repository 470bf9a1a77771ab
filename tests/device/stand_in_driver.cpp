// A libcuda.so.1 with two made-up GPUs. It is built on the toolkit's cuda.h, so its names, types
// and numbers are the real driver's. It prints the name of each call to stderr, and the call that
// STAND_IN_FAILS names returns the number in STAND_IN_RESULT and does nothing. STAND_IN_MODEL
// renames the GPUs.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#include <cuda.h>

namespace {

struct Gpu {
  const char* name;
  int major;
  int minor;
  int shared_memory;
  int sm_count;
};

constexpr Gpu gpus[] = {{"Stand-in A", 9, 0, 232448, 132}, {"Stand-in B", 8, 6, 101376, 84}};
// A handle is not an ordinal.
constexpr CUdevice first_handle = 100;

pid_t initialized_in = 0;
thread_local CUcontext current_context = nullptr;

enum class Needs { nothing, init, context };

template <class Work>
CUresult answer(std::string_view call, Needs needs, Work work) {
  std::fprintf(stderr, "stand-in: %.*s\n", static_cast<int>(call.size()), call.data());
  if (const char* failing = std::getenv("STAND_IN_FAILS"); failing && call == failing) {
    return static_cast<CUresult>(std::atoi(std::getenv("STAND_IN_RESULT")));
  }
  if (needs != Needs::nothing && initialized_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::context && !current_context) return CUDA_ERROR_INVALID_CONTEXT;
  work();
  return CUDA_SUCCESS;
}

std::optional<int> attribute_of(const Gpu& gpu, CUdevice_attribute attribute) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return gpu.major;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return gpu.minor;
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) return gpu.shared_memory;
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return gpu.sm_count;
  return std::nullopt;
}

float* memory_at(CUdeviceptr address) {
  return reinterpret_cast<float*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// What the CUDA example's kernel does in a launch of this many threads, worked out on the CPU.
void matmul(int columns, int rows, void** arguments) {
  const auto array = [&](int i) { return memory_at(*static_cast<CUdeviceptr*>(arguments[i])); };
  const auto size = [&](int i) { return *static_cast<int*>(arguments[i]); };
  const int n = size(4);
  const int k = size(5);
  for (int row = 0; row < rows && row < size(3); ++row) {
    for (int column = 0; column < columns && column < n; ++column) {
      float sum = 0;
      for (int i = 0; i < k; ++i) sum += array(0)[row * k + i] * array(1)[i * n + column];
      array(2)[row * n + column] = sum;
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuInit(unsigned /*flags*/) {
  // As with the real driver, a child that is forked after this call cannot make it again.
  const Needs needs = initialized_in == 0 ? Needs::nothing : Needs::init;
  return answer("cuInit", needs, [] { initialized_in = getpid(); });
}

CUresult cuDriverGetVersion(int* version) {
  return answer("cuDriverGetVersion", Needs::nothing, [&] { *version = 12040; });
}

CUresult cuGetErrorName(CUresult /*error*/, const char** name) {
  return answer("cuGetErrorName", Needs::nothing, [&] { *name = "STAND_IN_ERROR"; });
}

CUresult cuDeviceGetCount(int* count) {
  return answer("cuDeviceGetCount", Needs::init, [&] { *count = 2; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return answer("cuDeviceGet", Needs::init, [&] { *device = first_handle + ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  const char* model = std::getenv("STAND_IN_MODEL");
  return answer("cuDeviceGetName", Needs::init, [&] {
    std::snprintf(name, size, "%s", model ? model : gpus[device - first_handle].name);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const auto known = attribute_of(gpus[device - first_handle], attribute);
  if (!known) return CUDA_ERROR_INVALID_VALUE;
  return answer("cuDeviceGetAttribute", Needs::init, [&] { *value = *known; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  return answer("cuDevicePrimaryCtxRetain", Needs::init,
                [&] { *context = reinterpret_cast<CUcontext>(&initialized_in); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return answer("cuCtxSetCurrent", Needs::init, [&] { current_context = context; });
}

// STAND_IN_CURRENT stands for the ordinal that the program gave to cudaSetDevice.
CUresult cuCtxGetDevice(CUdevice* device) {
  const char* chosen = std::getenv("STAND_IN_CURRENT");
  return answer("cuCtxGetDevice", chosen ? Needs::init : Needs::context,
                [&] { *device = first_handle + (chosen ? std::atoi(chosen) : 0); });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return answer("cuMemAlloc", Needs::context,
                [&] { *address = reinterpret_cast<CUdeviceptr>(std::malloc(size)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return answer("cuMemFree", Needs::context, [&] { std::free(memory_at(address)); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return answer("cuMemcpyHtoD", Needs::context, [&] { std::memcpy(memory_at(to), from, size); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return answer("cuMemcpyDtoH", Needs::context, [&] { std::memcpy(to, memory_at(from), size); });
}

CUresult cuModuleLoadData(CUmodule* loaded, const void* image) {
  if (std::memcmp(image, "\177ELF", 4) != 0) return CUDA_ERROR_INVALID_IMAGE;
  return answer("cuModuleLoadData", Needs::context,
                [&] { *loaded = static_cast<CUmodule>(const_cast<void*>(image)); });
}

CUresult cuModuleUnload(CUmodule /*loaded*/) {
  return answer("cuModuleUnload", Needs::context, [] {});
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule loaded, const char* name) {
  if (std::string_view(name) != "matmul") return CUDA_ERROR_NOT_FOUND;
  return answer("cuModuleGetFunction", Needs::context,
                [&] { *function = reinterpret_cast<CUfunction>(loaded); });
}

CUresult cuLaunchKernel(CUfunction /*function*/, unsigned grid_x, unsigned grid_y,
                        unsigned /*grid_z*/, unsigned block_x, unsigned block_y,
                        unsigned /*block_z*/, unsigned /*shared_memory*/, CUstream /*stream*/,
                        void** arguments, void** /*extra*/) {
  return answer("cuLaunchKernel", Needs::context, [&] {
    matmul(static_cast<int>(grid_x * block_x), static_cast<int>(grid_y * block_y), arguments);
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
