#pragma once

#include <preheat/core/api.hpp>
#include <preheat/core/device.hpp>
#include <preheat/core/host.hpp>

namespace preheat::detail {

/// The host without the features that kernels hide on some of two equal machines, and that no
/// compiler uses unasked.
Host as_compilers_see(Host host);

/// `Device::current()`, or null with a warning where that throws. The caller must then not cache.
PREHEAT_API const Device* current_device_if_known();

}  // namespace preheat::detail
