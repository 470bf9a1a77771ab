#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <preheat/core/log.hpp>
#include <preheat/interop/packed.hpp>

namespace preheat::detail {

/// The shortest of the lists, joined for a message.
inline std::string fewest_of(const std::vector<std::vector<std::string>>& lists) {
  const auto shortest = std::ranges::min_element(lists, {}, &std::vector<std::string>::size);
  return shortest == lists.end() ? "" : fmt::format("{}", fmt::join(*shortest, "; "));
}

/// Warns of what keeps the bundle from serving this host in full. Returns false if its native
/// code is all for other hosts. `setup` is called only if the bundle has Inductor's files.
inline bool check_fit(const Bundle& bundle, const HostClass& here,
                      const std::function<InductorSetup()>& setup) {
  auto classes = host_classes(bundle);
  classes.erase(std::string(any_host_id));
  if (classes.empty()) return true;

  std::vector<std::vector<std::string>> gaps;
  const auto own = classes.find(here.id());
  if (own == classes.end()) {
    for (const auto& [id, other] : classes) {
      if (other.host_class) gaps.push_back(differences(here, *other.host_class));
    }
    warn("{} was made for another kind of host, so its native code is not used: {}", bundle.name(),
         fewest_of(gaps));
    return false;
  }

  const InductorSetup ours = own->second.setups.empty() ? InductorSetup() : setup();
  for (const InductorSetup& theirs : own->second.setups) gaps.push_back(differences(ours, theirs));
  if (const std::string gap = fewest_of(gaps); !gap.empty()) {
    warn("{} was made under another setup, so some code may compile again: {}", bundle.name(), gap);
  }
  return true;
}

}  // namespace preheat::detail
