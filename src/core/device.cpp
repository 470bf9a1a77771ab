#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <preheat/core/device.hpp>
#include <preheat/core/error.hpp>
#include <preheat/detail/core/hardware.hpp>
#include <preheat/detail/core/log.hpp>

namespace preheat {
namespace {

// The few numbers needed from cuda.h, which are part of the driver's ABI. With them here, a build
// without the toolkit still sees the GPU. tests/device holds them against the real header.
enum class CudaResult { success = 0, not_initialized = 3, stub_library = 34, no_device = 100 };
enum class CudaAttribute {
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  max_shared_memory_per_block_optin = 97,
};

class CudaDriver {
 public:
  explicit CudaDriver(void* library) : library_(library) {}

  std::vector<Device> devices() const {
    if (!initialize()) return {};
    int count = 0;
    call("cuDeviceGetCount", &count);
    std::vector<Device> devices;
    devices.reserve(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(describe(ordinal));
    return devices;
  }

  /// 0 if this thread has no context.
  int current_ordinal(int count) const {
    int current = 0;
    if (try_call("cuCtxGetDevice", &current) != CudaResult::success) return 0;
    for (int ordinal = 1; ordinal < count; ++ordinal) {
      int handle = 0;
      call("cuDeviceGet", &handle, ordinal);
      if (handle == current) return ordinal;
    }
    return 0;
  }

 private:
  /// Whether any GPU is usable.
  bool initialize() const {
    const CudaResult result = try_call("cuInit", 0U);
    if (result == CudaResult::success) return true;
    if (result == CudaResult::no_device || result == CudaResult::stub_library) return false;
    // There may well be a GPU, and "no GPU" would put its code under a key that omits it.
    throw Error(ErrorCode::io, "the CUDA driver does not start (error {} from cuInit); {}",
                static_cast<int>(result),
                result == CudaResult::not_initialized
                    ? "check it with nvidia-smi or, if this process was forked from one that used "
                      "CUDA, call Device::current() before the fork"
                    : "check it with nvidia-smi");
  }

  Device describe(int ordinal) const {
    int handle = 0;
    call("cuDeviceGet", &handle, ordinal);
    const auto attribute = [&](CudaAttribute which) {
      int value = 0;
      call("cuDeviceGetAttribute", &value, which, handle);
      return value;
    };
    std::array<char, 256> name{};
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), handle);

    Device device{.name = name.data()};
    device.compute_capability = 10 * attribute(CudaAttribute::compute_capability_major) +
                                attribute(CudaAttribute::compute_capability_minor);
    device.shared_memory_per_block = attribute(CudaAttribute::max_shared_memory_per_block_optin);
    device.sm_count = attribute(CudaAttribute::multiprocessor_count);
    call("cuDriverGetVersion", &device.driver_version);
    return device;
  }

  template <class... Args>
  CudaResult try_call(const char* name, Args... args) const {
    void* function = dlsym(library_, name);
    if (function == nullptr) {
      throw Error(ErrorCode::io, "the CUDA driver has no {}; install it again", name);
    }
    return reinterpret_cast<CudaResult (*)(Args...)>(function)(args...);
  }

  template <class... Args>
  void call(const char* name, Args... args) const {
    const CudaResult result = try_call(name, args...);
    if (result == CudaResult::success) return;
    throw Error(ErrorCode::io, "the CUDA driver cannot describe the GPU (error {} from {})",
                static_cast<int>(result), name);
  }

  void* library_;
};

/// Null if there is none. Never closed: the driver starts threads of its own.
void* open_driver() { return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL); }

std::vector<Device> find_devices() {
  void* library = open_driver();
  return library ? CudaDriver(library).devices() : std::vector<Device>();
}

// No lock is held while the driver starts, so a fork meanwhile leaves the child none to wait for.
const std::vector<Device>& known_devices() {
  static std::atomic<const std::vector<Device>*> known = nullptr;
  const std::vector<Device>* first = known.load();
  if (first) return *first;
  auto found = std::make_unique<const std::vector<Device>>(find_devices());
  return known.compare_exchange_strong(first, found.get()) ? *found.release() : *first;
}

}  // namespace

const Device& Device::current() {
  const std::vector<Device>& devices = known_devices();
  // Where all GPUs are alike, the driver need not be asked again.
  if (std::ranges::adjacent_find(devices, std::not_equal_to()) == devices.end()) return current(0);
  return current(CudaDriver(open_driver()).current_ordinal(static_cast<int>(devices.size())));
}

const Device& Device::current(int ordinal) {
  static const Device none;
  const std::vector<Device>& devices = known_devices();
  if (ordinal >= 0 && devices.empty()) return none;
  if (ordinal < 0 || std::cmp_greater_equal(ordinal, devices.size())) {
    throw Error(ErrorCode::invalid_argument,
                "there is no GPU with ordinal {}; the number of visible GPUs is {}", ordinal,
                devices.size());
  }
  return devices[ordinal];
}

const Device* detail::current_device_if_known() try {
  return &Device::current();
} catch (const Error& error) {
  static constinit WarnOnce unknown;
  unknown.warn("what depends on the GPU is not cached, since {}", error.what());
  return nullptr;
}

}  // namespace preheat
