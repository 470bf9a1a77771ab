#pragma once

#include <string>
#include <vector>

#include <boost/serialization/nvp.hpp>

#include <preheat/core/api.hpp>

namespace preheat {

/// What native code depends on in the machine that runs it. Add it to the key of anything built
/// with `-march=native`, or linked against the system's C library.
struct PREHEAT_API Host {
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

}  // namespace preheat
