#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/core/device.hpp>

// Runs cubins on the first GPU, through the CUDA driver. Use these only where
// `preheat::Device::current().is_gpu()`. Each failure throws, with the driver's name for it.
// Link `example_gpu`.

namespace example {

/// The compute capability of this machine's GPU, or 90 if it has none.
inline int default_architecture() {
  const preheat::Device& device = preheat::Device::current();
  return device.is_gpu() ? device.compute_capability : 90;
}

/// An array of floats in the GPU's memory.
class GpuArray {
 public:
  explicit GpuArray(std::span<const float> values);

  /// What a kernel's `float*` parameter takes.
  std::uint64_t address() const;
  /// Waits for the kernels that have been launched.
  std::vector<float> to_host() const;

 private:
  struct Memory;

  std::size_t size_;
  std::shared_ptr<const Memory> memory_;
};

struct LaunchShape {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
};

/// A cubin, loaded.
class GpuModule {
 public:
  explicit GpuModule(preheat::Bytes cubin);

  /// Starts an `extern "C"` kernel. The arguments must have the sizes of its parameters.
  template <class... Args>
  void launch(const std::string& kernel, const LaunchShape& shape, Args... args) const {
    std::array<void*, sizeof...(Args)> pointers = {&args...};
    launch_with(kernel, shape, pointers.data());
  }

 private:
  void launch_with(const std::string& kernel, const LaunchShape& shape, void** arguments) const;

  preheat::Bytes cubin_;  // The driver may load its kernels lazily.
  std::shared_ptr<void> module_;
};

/// The seconds that the GPU spends on the kernels that `launches` starts.
double gpu_seconds(const std::function<void()>& launches);

}  // namespace example
