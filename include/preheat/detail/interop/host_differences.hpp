#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/ranges.h>

#include <preheat/detail/core/text.hpp>
#include <preheat/interop/host_class.hpp>

namespace preheat::detail {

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

}  // namespace preheat::detail
