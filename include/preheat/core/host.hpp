#pragma once

#include <string>
#include <vector>

#include <boost/serialization/nvp.hpp>

namespace preheat {

/// What native code depends on in the machine that runs it. Add it to the key of anything built
/// with `-march=native`, or linked against the system's C library.
struct Host {
  std::string architecture{};               ///< As in `x86_64`.
  std::vector<std::string> cpu_features{};  ///< The usable instruction sets, sorted.
  std::string os{};                         ///< As in `Linux`.
  std::string libc{};                       ///< As in `glibc 2.36`.

  static const Host& current();

  friend bool operator==(const Host&, const Host&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(architecture) & BOOST_SERIALIZATION_NVP(cpu_features) &
        BOOST_SERIALIZATION_NVP(os) & BOOST_SERIALIZATION_NVP(libc);
  }
};

namespace detail {

/// The host without the features that kernels hide on some of two equal machines, and that no
/// compiler uses unasked.
Host as_compilers_see(Host host);

}  // namespace detail
}  // namespace preheat
