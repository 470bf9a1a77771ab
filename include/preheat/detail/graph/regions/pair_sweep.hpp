#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/growth.hpp>
#include <preheat/detail/graph/regions/refusal_log.hpp>

namespace preheat::detail {

/// Finds the small repeats among the free nodes. It sorts their edges into kinds, and grows one
/// group from each kind, the commonest first. No edge is tried twice, however many groups there
/// are.
class PairSweep {
 public:
  explicit PairSweep(SearchState& state) : state_(state), is_taken_(state.node_states.size()) {
    for (NodeIndex user = 0; user < state.node_states.size(); ++user) {
      if (!can_repeat(user)) continue;
      for (std::uint32_t slot = 0; const NodeIndex input : state.dependencies.inputs(user)) {
        if (can_repeat(input)) edges_[kind_of({input, user}, slot)].push_back({input, user});
        ++slot;
      }
    }
  }

  void add_groups_to(std::vector<FoundGroup>& groups) && {
    std::priority_queue<std::pair<std::size_t, Kind>> queue;
    for (const auto& [kind, edges] : edges_) queue.emplace(edges.size(), kind);
    state_.effort.allow(8);
    while (!queue.empty() && queue.top().first >= 2 && !state_.effort.is_exhausted()) {
      const auto [promised, kind] = queue.top();
      queue.pop();
      std::vector<Edge>& edges = edges_.at(kind);
      std::erase_if(edges, [this](const Edge& edge) { return touches_taken(edge); });
      // A kind waits again only if it has shrunk by a share, so the recounts add up to a few.
      if (edges.size() < promised - promised / 8) {
        queue.emplace(edges.size(), kind);
      } else {
        take(users_apart(edges), kind.slot, groups);
      }
    }
  }

 private:
  struct Edge {
    NodeIndex input;
    NodeIndex user;
  };

  struct Kind {
    NodeKey user;
    NodeKey input;
    std::uint32_t slot;
    /// A bit for each operand that the two ends share. It covers only the first few: `Lockstep`
    /// compares them all.
    std::uint32_t shared_operands;

    friend auto operator<=>(const Kind&, const Kind&) = default;
  };

  bool can_repeat(NodeIndex node) const {
    const SearchState::NodeState& node_state = state_.node_states[node];
    return node_state.key != no_key && node_state.owner == 0 &&
           state_.free_nodes[node_state.key] >= 2;
  }

  Kind kind_of(const Edge& edge, std::uint32_t slot) const {
    const auto first_operands = [this](NodeIndex node) {
      const auto inputs = state_.dependencies.inputs(node);
      return inputs.first(std::min<std::size_t>(inputs.size(), 5));
    };
    std::uint32_t shared = 0;
    for (const NodeIndex one : first_operands(edge.user)) {
      for (const NodeIndex other : first_operands(edge.input))
        shared = 2 * shared + (one == other ? 1 : 0);
    }
    return {state_.node_states[edge.user].key, state_.node_states[edge.input].key, slot, shared};
  }

  bool touches_taken(const Edge& edge) const {
    return is_taken_[edge.input] || is_taken_[edge.user];
  }

  /// The users of as many of the edges as can be picked in order with no node in two.
  std::vector<NodeIndex> users_apart(std::vector<Edge>& edges) {
    std::vector<NodeIndex> users;
    for (const Edge& edge : edges) {
      if (touches_taken(edge)) continue;
      is_taken_[edge.input] = is_taken_[edge.user] = true;
      users.push_back(edge.user);
    }
    for (const Edge& edge : edges) is_taken_[edge.input] = is_taken_[edge.user] = false;
    return users;
  }

  void take(std::span<const NodeIndex> users, std::uint32_t slot, std::vector<FoundGroup>& groups) {
    if (users.size() < 2) return;
    Growth growth(state_, users, Step{.way = Step::Way::predecessor, .slot = slot});
    if (growth.regions().length() < 2) return;
    log_refusals(state_, growth);
    for (const auto& members : groups.emplace_back(growth.regions().keep())) {
      for (const NodeIndex member : members) is_taken_[member] = true;
    }
  }

  SearchState& state_;
  std::map<Kind, std::vector<Edge>> edges_;
  /// The nodes of this sweep's groups. Bits stay in the CPU's cache, where the state would not.
  std::vector<bool> is_taken_;
};

}  // namespace preheat::detail
