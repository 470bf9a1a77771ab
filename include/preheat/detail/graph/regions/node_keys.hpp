#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <preheat/detail/graph/node_hasher.hpp>
#include <preheat/detail/graph/regions/dependencies.hpp>
#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/region_tracker.hpp>

namespace preheat::detail {

/// Equal for calls that are interchangeable but for where their inputs come from. Keys count from
/// 0, in the order of first appearance.
using NodeKey = std::uint32_t;
inline constexpr NodeKey no_key = std::numeric_limits<NodeKey>::max();

/// The node's own state together with the one that it was tracked in.
inline std::string full_state(const Node& node, const Sighting& sighting) {
  const std::string& tracked = *sighting.state;
  if (tracked.empty() || tracked == node.state) return node.state;
  return node.state.empty() ? tracked : digest_of(node.state, tracked).hex();
}

/// Gives each tracked call a key. It covers the operator, the constants, the state, the metadata
/// of the result and the inputs, and which inputs are repeated, written or aliased.
class NodeKeyer {
 public:
  /// A key for each id: `no_key` for a node that is no call, was not tracked, or meets an opaque
  /// value with no digest.
  static std::vector<NodeKey> keys_of(const Graph& graph, std::span<const Sighting> sightings) {
    NodeKeyer keyer(graph);
    std::vector<NodeKey> keys(graph.id_limit(), no_key);
    for (const NodeId id : graph.ids()) {
      const NodeIndex node = index_of(id);
      keyer.describe_result(id);
      if (graph[id].is_call() && node < sightings.size() && sightings[node].state) {
        keys[node] = keyer.key_of(id, sightings[node]);
      }
    }
    return keys;
  }

 private:
  using Numbers = std::unordered_map<Digest, NodeKey>;

  struct Result {
    NodeKey description = no_key;
    NodeIndex last_user = no_node;
    std::uint32_t first_slot = 0;  ///< Where `last_user` first takes it.
  };

  explicit NodeKeyer(const Graph& graph) : graph_(graph), results_(graph.id_limit()) {}

  void describe_result(NodeId id) {
    hasher_.add(graph_[id].out);
    results_[index_of(id)].description = finish(descriptions_);
  }

  NodeKey key_of(NodeId id, const Sighting& sighting) {
    const auto is_described = [&](NodeId other) {
      return results_[index_of(other)].description != no_key;
    };
    if (!is_described(id) || !std::ranges::all_of(graph_.inputs(id), is_described)) return no_key;

    const Node& node = graph_[id];
    hasher_.add_operation(node);
    hasher_.archive() << full_state(node, sighting) << results_[index_of(id)].description;
    for (std::uint32_t slot = 0; const NodeId input : graph_.inputs(id)) {
      Result& result = results_[index_of(input)];
      if (std::exchange(result.last_user, index_of(id)) != index_of(id)) result.first_slot = slot;
      hasher_.archive() << result.description << result.first_slot
                        << std::ranges::binary_search(node.mutates, input)
                        << std::ranges::binary_search(node.aliases, input);
      ++slot;
    }
    return finish(keys_);
  }

  NodeKey finish(Numbers& numbers) {
    const bool known = !hasher_.unknown_type();
    const Digest digest = hasher_.finish();
    if (!known) return no_key;
    return numbers.try_emplace(digest, static_cast<NodeKey>(numbers.size())).first->second;
  }

  const Graph& graph_;
  NodeHasher hasher_;
  std::vector<Result> results_;
  Numbers descriptions_;
  Numbers keys_;
};

}  // namespace preheat::detail
