#pragma once

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/core/archive/out.hpp>
#include <preheat/core/config.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/core/host.hpp>
#include <preheat/core/text.hpp>

namespace preheat {

/// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

namespace detail {

inline constexpr const char* preload_variable = "LD_PRELOAD";

/// What counts of a variable's value. Of preloaded libraries only SLEEF changes Inductor's code,
/// and only its name counts: its folder and version differ between like hosts.
inline std::string class_value(std::string_view name, std::string value) {
  if (name != preload_variable) return value;
  std::ranges::replace(value, ' ', ':');
  std::set<std::string> libraries;
  for (const std::string& path : split_list(value, ':')) {
    const std::string file = path.substr(path.rfind('/') + 1);
    if (file.starts_with("libsleef")) libraries.insert(file.substr(0, file.find(".so")));
  }
  return fmt::format("{}", fmt::join(libraries, ":"));
}

}  // namespace detail

/// What two hosts must have in common to share a cache of native code.
///
/// Inductor's keys leave these out. Source that it wrote for one vector width is then built for
/// another, which gives wrong numbers and no error.
struct HostClass {
  /// The variables that change which instructions Inductor's code uses. A preloaded SLEEF
  /// can decide whether its vector probes load, and source written then builds only with it.
  static constexpr std::array variable_names = {"ATEN_CPU_CAPABILITY", "TORCHINDUCTOR_CPP_MARCH",
                                                "TORCHINDUCTOR_VEC_ISA_OK",
                                                detail::preload_variable};

  Host host{};
  Variables variables{};  ///< Those of `variable_names` that are set.

  /// This machine's class, for a program that runs with `environment`.
  static HostClass current(const Variables& environment = detail::whole_environment()) {
    return of(Host::current(), environment);
  }

  static HostClass of(const Host& host, const Variables& environment) {
    HostClass result{.host = detail::as_compilers_see(host)};
    for (const char* name : variable_names) {
      const auto found = environment.find(name);
      if (found == environment.end()) continue;
      const std::string value = detail::class_value(name, found->second);
      const bool preloads_nothing = value.empty() && found->first == detail::preload_variable;
      if (!preloads_nothing) result.variables[name] = value;
    }
    return result;
  }

  /// 16 hex digits, alike on all hosts of the class.
  std::string id() const { return sha256(encode(*this)).hex().substr(0, 16); }

  /// As in `x86_64, glibc 2.36, 31 CPU features, ATEN_CPU_CAPABILITY=avx2`.
  std::string summary() const {
    std::vector<std::string> parts;
    if (!host.architecture.empty()) parts = {host.architecture, host.libc};
    if (!host.cpu_features.empty()) {
      parts.push_back(fmt::format("{} CPU features", host.cpu_features.size()));
    }
    for (const auto& [name, value] : variables) parts.push_back(fmt::format("{}={}", name, value));
    return detail::quote_if_needed(fmt::format("{}", fmt::join(parts, ", ")));
  }

  friend bool operator==(const HostClass&, const HostClass&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(host) & BOOST_SERIALIZATION_NVP(variables);
  }
};

namespace detail {

/// As in `the libc is "glibc 2.36" here, not "glibc 2.39"`.
inline std::string contrast(std::string_view what, std::string_view here, std::string_view there) {
  return fmt::format("{} is {} here, not {}", what, here, there);
}

/// How `here` differs from `there`, a phrase for each difference.
inline std::vector<std::string> differences(const HostClass& here, const HostClass& there) {
  if (here.host.architecture != there.host.architecture) {
    return {contrast("the architecture", quote(here.host.architecture),
                     quote(there.host.architecture))};
  }
  std::vector<std::string> phrases;
  const auto compare = [&](std::string_view what, const std::string& a, const std::string& b) {
    if (a != b) phrases.push_back(contrast(what, a, b));
  };
  const auto compare_features = [&](std::string_view verb, const Host& a, const Host& b) {
    std::vector<std::string> only;
    std::ranges::set_difference(a.cpu_features, b.cpu_features, std::back_inserter(only));
    if (only.empty()) return;
    const std::string names = fmt::format("{}", fmt::join(only, " "));
    phrases.push_back(fmt::format("this CPU {} {}", verb, quote_if_needed(names)));
  };
  const auto setting = [](const HostClass& of, const char* name) -> std::string {
    return of.variables.contains(name) ? quote(of.variables.at(name)) : "unset";
  };

  compare("the system", quote(here.host.os), quote(there.host.os));
  compare("the libc", quote(here.host.libc), quote(there.host.libc));
  compare_features("lacks", there.host, here.host);
  compare_features("also has", here.host, there.host);
  for (const char* name : HostClass::variable_names) {
    compare(name, setting(here, name), setting(there, name));
  }
  return phrases;
}

}  // namespace detail
}  // namespace preheat
