#pragma once

#include <array>
#include <map>
#include <string>

#include <preheat/core/api.hpp>
#include <preheat/core/host.hpp>

namespace preheat {

/// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

/// What two hosts must have in common to share a cache of native code.
///
/// Inductor's keys leave these out. Source that it wrote for one vector width is then built for
/// another, which gives wrong numbers and no error.
struct PREHEAT_API HostClass {
  /// The variables that change which instructions Inductor's code uses. A preloaded SLEEF
  /// can decide whether its vector probes load, and source written then builds only with it.
  static constexpr std::array variable_names = {"ATEN_CPU_CAPABILITY", "TORCHINDUCTOR_CPP_MARCH",
                                                "TORCHINDUCTOR_VEC_ISA_OK", "LD_PRELOAD"};

  Host host{};
  Variables variables{};  ///< Those of `variable_names` that are set.

  /// This machine's class, for this process or for a program that runs with `environment`.
  static HostClass current();
  static HostClass current(const Variables& environment);

  static HostClass of(const Host& host, const Variables& environment);

  /// 16 hex digits, alike on all hosts of the class.
  std::string id() const;

  /// As in `x86_64, glibc 2.36, 31 CPU features, ATEN_CPU_CAPABILITY=avx2`.
  std::string summary() const;

  friend bool operator==(const HostClass&, const HostClass&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(host) & BOOST_SERIALIZATION_NVP(variables);
  }
};

}  // namespace preheat
