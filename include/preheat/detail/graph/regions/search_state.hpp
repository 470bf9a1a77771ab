#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/contraction.hpp>
#include <preheat/detail/graph/regions/node_keys.hpp>

namespace preheat::detail {

/// Tells one region from all others that a search has tried. 0 is none.
using RegionSerial = std::uint32_t;

/// What the parts of one search share: the graph's structure, and which region each node is in.
struct SearchState {
  struct NodeState {
    NodeKey key = no_key;
    bool is_call = false;
    std::uint32_t source = 0;
    NodeIndex previous = no_node;  ///< The nearest nodes that have keys.
    NodeIndex next = no_node;
    RegionSerial owner = 0;
    std::uint32_t position = 0;  ///< Within its owner.
    RegionSerial input_of = 0;   ///< The first region of a trial to take it as an input.
    std::uint32_t input_number = 0;
    std::uint32_t last_offer = 0;
  };

  SearchState(const Graph& searched, std::span<const Sighting> sightings)
      : graph(searched),
        dependencies(searched),
        effort(dependencies.size() + dependencies.edge_count()),
        contraction(dependencies, effort),
        node_states(dependencies.size()) {
    const std::vector<NodeKey> keys = NodeKeyer::keys_of(graph, sightings);
    NodeIndex previous = no_node;
    for (NodeIndex node = 0; node < keys.size(); ++node) {
      if (keys[node] == no_key) {
        node_states[node].is_call = graph.contains(NodeId{node}) && graph[NodeId{node}].is_call();
        continue;
      }
      node_states[node] = {.key = keys[node],
                           .is_call = true,
                           .source = sightings[node].source,
                           .previous = previous};
      if (previous != no_node) node_states[previous].next = node;
      previous = node;
      if (keys[node] == free_nodes.size()) free_nodes.push_back(0);
      ++free_nodes[keys[node]];
    }
    dependencies.sort_successors([this](const Dependencies::Successor& edge) {
      return std::pair(role_of(edge), edge.node);
    });
  }
  SearchState(const SearchState&) = delete;
  SearchState& operator=(const SearchState&) = delete;

  /// What matches a successor with its counterpart in another region. Successors are sorted by it.
  std::pair<NodeKey, std::uint32_t> role_of(const Dependencies::Successor& edge) const {
    return {node_states[edge.node].key, edge.slot};
  }

  /// Whether a node that is not in its region takes a member's result.
  bool is_used_outside(NodeIndex member) const {
    return std::ranges::any_of(dependencies.successors(member), [&](const auto& edge) {
      return !dependencies.is_hazard(edge) &&
             node_states[edge.node].owner != node_states[member].owner;
    });
  }

  /// Brings what lies around these nodes into the CPU's cache. In a large graph they are far apart,
  /// and only short loops such as these can wait for many at once. GCC would drop a call that
  /// only prefetches, so this is inlined.
  [[gnu::always_inline]] void fetch(std::span<const NodeIndex> nodes) const {
    constexpr std::size_t fewest_to_gain = 256;
    if (nodes.size() < fewest_to_gain) return;
    for (const NodeIndex node : nodes) {
      if (node == no_node) continue;
      __builtin_prefetch(&node_states[node]);
      __builtin_prefetch(dependencies.predecessors(node).data());
      __builtin_prefetch(dependencies.successors(node).data());
    }
    for (const NodeIndex node : nodes) {
      if (node == no_node) continue;
      for (const NodeIndex input : dependencies.inputs(node))
        __builtin_prefetch(&node_states[input]);
    }
  }

  const Graph& graph;
  Dependencies dependencies;
  Effort effort;
  Contraction contraction;
  std::vector<NodeState> node_states;
  /// For each key, how many of its nodes are in no group yet.
  std::vector<std::size_t> free_nodes;
  RegionSerial last_region = 0;
  std::uint32_t last_offer = 0;
};

}  // namespace preheat::detail
