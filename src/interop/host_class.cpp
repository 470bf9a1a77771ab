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
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/hardware.hpp>
#include <preheat/detail/core/text.hpp>
#include <preheat/interop/host_class.hpp>

namespace preheat {
namespace {

constexpr const char* preload_variable = "LD_PRELOAD";

/// What counts of a variable's value. Of preloaded libraries only SLEEF changes Inductor's code,
/// and only its name counts: its folder and version differ between like hosts.
std::string class_value(std::string_view name, std::string value) {
  if (name != preload_variable) return value;
  std::ranges::replace(value, ' ', ':');
  std::set<std::string> libraries;
  for (const std::string& path : detail::split_list(value, ':')) {
    const std::string file = path.substr(path.rfind('/') + 1);
    if (file.starts_with("libsleef")) libraries.insert(file.substr(0, file.find(".so")));
  }
  return fmt::format("{}", fmt::join(libraries, ":"));
}

}  // namespace

HostClass HostClass::current() { return current(detail::whole_environment()); }

HostClass HostClass::current(const Variables& environment) {
  return of(Host::current(), environment);
}

HostClass HostClass::of(const Host& host, const Variables& environment) {
  HostClass result{.host = detail::as_compilers_see(host)};
  for (const char* name : variable_names) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    const std::string value = class_value(name, found->second);
    const bool preloads_nothing = value.empty() && found->first == preload_variable;
    if (!preloads_nothing) result.variables[name] = value;
  }
  return result;
}

std::string HostClass::id() const { return sha256(encode(*this)).hex().substr(0, 16); }

std::string HostClass::summary() const {
  std::vector<std::string> parts;
  if (!host.architecture.empty()) parts = {host.architecture, host.libc};
  if (!host.cpu_features.empty()) {
    parts.push_back(fmt::format("{} CPU features", host.cpu_features.size()));
  }
  for (const auto& [name, value] : variables) parts.push_back(fmt::format("{}={}", name, value));
  return detail::quote_if_needed(fmt::format("{}", fmt::join(parts, ", ")));
}

}  // namespace preheat
