#include "support/gpu.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <utility>

#include <boost/preprocessor/stringize.hpp>
#include <cuda.h>
#include <fmt/format.h>

// cuda.h renames many functions to their current version, such as cuMemAlloc_v2. Going through
// its macros gives the symbol and the type that belong together.
#define DRIVER_FUNCTION(name) reinterpret_cast<decltype(&(name))>(symbol(BOOST_PP_STRINGIZE(name)))
#define DRIVER_CALL(name, ...) check_driver(#name, DRIVER_FUNCTION(name)(__VA_ARGS__))

namespace example {
namespace {

void* symbol(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  void* address = driver ? dlsym(driver, name) : nullptr;
  if (!address) throw std::runtime_error(fmt::format("there is no CUDA driver with {}", name));
  return address;
}

void check_driver(const char* call, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  DRIVER_FUNCTION(cuGetErrorName)(result, &name);
  throw std::runtime_error(fmt::format("{} failed: {}", call, name ? name : "an unknown error"));
}

/// Makes the first GPU's primary context current on this thread.
void use_gpu() {
  static auto* const context = [] {
    CUdevice device = 0;
    CUcontext primary = nullptr;
    DRIVER_CALL(cuInit, 0);
    DRIVER_CALL(cuDeviceGet, &device, 0);
    DRIVER_CALL(cuDevicePrimaryCtxRetain, &primary, device);
    return primary;
  }();
  DRIVER_CALL(cuCtxSetCurrent, context);
}

std::shared_ptr<CUevent_st> record_event() {
  CUevent event = nullptr;
  DRIVER_CALL(cuEventCreate, &event, CU_EVENT_DEFAULT);
  std::shared_ptr<CUevent_st> owner(event, DRIVER_FUNCTION(cuEventDestroy));
  DRIVER_CALL(cuEventRecord, event, nullptr);
  return owner;
}

}  // namespace

struct GpuArray::Memory {
  explicit Memory(std::size_t size) {
    use_gpu();
    DRIVER_CALL(cuMemAlloc, &address, size);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { release(address); }

  decltype(&cuMemFree) release = DRIVER_FUNCTION(cuMemFree);
  CUdeviceptr address = 0;
};

GpuArray::GpuArray(std::span<const float> values)
    : size_(values.size()), memory_(std::make_shared<const Memory>(values.size_bytes())) {
  DRIVER_CALL(cuMemcpyHtoD, address(), values.data(), values.size_bytes());
}

std::uint64_t GpuArray::address() const { return memory_->address; }

std::vector<float> GpuArray::to_host() const {
  use_gpu();
  std::vector<float> values(size_);
  DRIVER_CALL(cuMemcpyDtoH, values.data(), address(), size_ * sizeof(float));
  return values;
}

GpuModule::GpuModule(preheat::Bytes cubin) : cubin_(std::move(cubin)) {
  use_gpu();
  CUmodule loaded = nullptr;
  DRIVER_CALL(cuModuleLoadData, &loaded, cubin_.data());
  module_.reset(loaded, DRIVER_FUNCTION(cuModuleUnload));
}

void GpuModule::launch_with(const std::string& kernel, const LaunchShape& shape,
                            void** arguments) const {
  use_gpu();
  CUfunction function = nullptr;
  DRIVER_CALL(cuModuleGetFunction, &function, static_cast<CUmodule>(module_.get()), kernel.c_str());
  const auto& [grid, block] = shape;
  DRIVER_CALL(cuLaunchKernel, function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0,
              nullptr, arguments, nullptr);
}

double gpu_seconds(const std::function<void()>& launches) {
  use_gpu();
  const auto start = record_event();
  launches();
  const auto stop = record_event();
  float milliseconds = 0;
  DRIVER_CALL(cuEventSynchronize, stop.get());
  DRIVER_CALL(cuEventElapsedTime, &milliseconds, start.get(), stop.get());
  return milliseconds / 1000.0;
}

}  // namespace example
