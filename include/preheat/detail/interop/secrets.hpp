#pragma once

#include <string_view>

#include <preheat/detail/core/environment.hpp>
#include <preheat/interop/host_class.hpp>

namespace preheat::detail {

/// Keeps credentials out of bundles: Inductor copies some of its environment into its entries.
class SecretGuard {
 public:
  explicit SecretGuard(const Variables& environment = whole_environment());

  /// Throws an `Error` that names the variable if `content` holds a secret of the environment, or
  /// Inductor's copy of one that only the compiling process had. `holder` is for the message.
  void check(std::string_view holder, std::string_view content) const;

 private:
  Variables secrets_;  ///< Each secret, with the name of its variable.
};

}  // namespace preheat::detail
