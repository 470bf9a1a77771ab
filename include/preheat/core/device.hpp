#pragma once

#include <cstdint>
#include <string>

#include <boost/serialization/nvp.hpp>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/fmt.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat {

/// What GPU code, and the choices made in tuning it, depend on. `Device{}` is "no GPU".
///
/// To compile ahead of time for a device that is not there, fill one in. Prints with fmt.
struct PREHEAT_API Device {
  std::string name{};                         ///< As in `NVIDIA H100 80GB HBM3`.
  int compute_capability = 0;                 ///< As in 90, for 9.0.
  std::uint64_t shared_memory_per_block = 0;  ///< The most bytes that a kernel can opt in to.
  int sm_count = 0;
  int driver_version = 0;  ///< The latest CUDA that the driver supports, as in 12040 for 12.4.

  /// The GPU with this CUDA ordinal, or "no GPU" if there is no driver or it finds no GPU.
  ///
  /// The first call loads and initialises the driver, and creates no context. Its answer is kept,
  /// so it also serves a forked child, to which the driver itself is closed. Throws an `Error` if
  /// there are GPUs but none with this ordinal, or if the driver does not start or will not
  /// describe them.
  static const Device& current(int ordinal);
  /// The GPU of this thread's CUDA context, as `cudaSetDevice` chooses it, or else the first.
  static const Device& current();

  bool is_gpu() const noexcept { return !name.empty() || compute_capability != 0; }

  /// As in `NVIDIA L4 (sm_89, 58 SMs, 101376 B shared, CUDA 12.4)`, or `no GPU`.
  std::string to_string() const {
    if (!is_gpu()) return "no GPU";
    return fmt::format("{} (sm_{}, {} SMs, {} B shared, CUDA {}.{})", name, compute_capability,
                       sm_count, shared_memory_per_block, driver_version / 1000,
                       driver_version % 1000 / 10);
  }

  friend bool operator==(const Device&, const Device&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(name) & BOOST_SERIALIZATION_NVP(compute_capability) &
        BOOST_SERIALIZATION_NVP(shared_memory_per_block) & BOOST_SERIALIZATION_NVP(sm_count) &
        BOOST_SERIALIZATION_NVP(driver_version);
  }
};

}  // namespace preheat

template <>
struct fmt::formatter<preheat::Device> : preheat::detail::ToStringFormatter {};
