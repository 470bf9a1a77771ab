#pragma once

#include <string>
#include <vector>

#include <preheat/interop/host_class.hpp>

namespace preheat::detail {

/// The variables of a host class that the command line itself sets, as
/// `env ATEN_CPU_CAPABILITY=avx2 python` and `sh -c` do.
///
/// A guess could serve one class's code to another. So this throws an `Error` if the command
/// computes such a variable, gives it two values, or names it in another way, as `unset` does.
Variables assignments_in(const std::vector<std::string>& command);

}  // namespace preheat::detail
