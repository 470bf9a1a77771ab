#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string_view>
#include <unordered_map>

#include <preheat/detail/graph/regions/lockstep.hpp>

namespace preheat::detail {

/// How many layers one region seems to hold, if sharing their common parts would save more than
/// sharing the region does; else 1. Layers whose constants alternate make such regions.
inline std::size_t layers_within(const SearchState& state, const Lockstep& regions) {
  std::unordered_map<std::string_view, std::size_t> uses_of_operator;
  std::unordered_map<NodeKey, std::size_t> uses_of_key;
  for (const NodeIndex member : regions.drafts().front().members()) {
    ++uses_of_operator[state.graph[NodeId{member}].target];
    ++uses_of_key[state.node_states[member].key];
  }
  std::size_t layers = 0;
  for (const auto& [name, uses] : uses_of_operator) layers = std::gcd(layers, uses);

  const std::size_t unshared =
      std::ranges::count_if(uses_of_key, [](const auto& uses) { return uses.second == 1; });
  const std::size_t gain = regions.length() - regions.length() / layers;
  return gain > unshared * (regions.count() - 1) ? layers : 1;
}

/// Ranks a group: by the nodes that it saves, with a bias towards whole layers.
inline double worth_of(const SearchState& state, const Lockstep& regions) {
  if (regions.length() < 2) return 0;
  // Each region costs a call and hides its nodes from fusion, which weighs most on short ones. So
  // a layer goes before the heads or experts within it.
  constexpr double cost_of_a_call = 8;
  const double length =
      static_cast<double>(regions.length()) / static_cast<double>(layers_within(state, regions));
  const double saved = static_cast<double>(regions.count() - 1) * length;
  return saved * length / (length + cost_of_a_call);
}

}  // namespace preheat::detail
