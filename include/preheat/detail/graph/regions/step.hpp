#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <utility>

#include <preheat/detail/graph/regions/draft.hpp>

namespace preheat::detail {

/// A way from one position in a region to a node outside it, which reads alike in every region.
struct Step {
  /// The last two lead to a neighbor in the graph's order, with or without an edge.
  enum class Way : std::uint8_t { predecessor, successor, previous, next };

  /// Whether the step waits for those whose nodes all come from one place in the source.
  bool postponed = false;
  Way way = Way::predecessor;
  /// Near steps go first, so that a region leaves no gaps to fill.
  std::int64_t distance = 0;
  std::uint32_t position = 0;
  std::uint32_t slot = 0;
  NodeKey key = no_key;   ///< Of a successor.
  std::uint32_t nth = 0;  ///< Among the successors with that key and slot.

  bool follows_an_edge() const { return way == Way::predecessor || way == Way::successor; }

  /// Where the step leads in this region, or `no_node`.
  NodeIndex target(const SearchState& state, const Draft& draft) const {
    const NodeIndex from = draft.members()[position];
    switch (way) {
      case Way::predecessor: {
        const auto predecessors = state.dependencies.predecessors(from);
        return slot < predecessors.size() ? predecessors[slot] : no_node;
      }
      case Way::successor: {
        const auto alike =
            std::ranges::equal_range(state.dependencies.successors(from), std::pair(key, slot), {},
                                     [&](const auto& edge) { return state.role_of(edge); });
        return nth < alike.size() ? alike[nth].node : no_node;
      }
      case Way::previous:
        return state.node_states[from].previous;
      case Way::next:
        return state.node_states[from].next;
    }
    return no_node;
  }

  friend auto operator<=>(const Step&, const Step&) = default;
};

/// Calls `visit(Step)` for each step from a region's newest member to a call outside it.
template <class Visit>
void for_each_new_step(const SearchState& state, const Draft& draft, Visit visit) {
  const NodeIndex from = draft.members().back();
  const auto propose = [&](NodeIndex to, Step step) {
    if (to == no_node || draft.holds(to) || !state.node_states[to].is_call) return;
    const std::int64_t ahead = std::int64_t{to} - draft.seed();
    const bool back = step.way == Step::Way::predecessor || step.way == Step::Way::previous;
    step.distance = back ? -ahead : ahead;
    step.position = state.node_states[from].position;
    visit(step);
  };

  for (std::uint32_t slot = 0; const NodeIndex to : state.dependencies.predecessors(from)) {
    propose(to, {.way = Step::Way::predecessor, .slot = slot++});
  }
  const auto successors = state.dependencies.successors(from);
  for (std::uint32_t i = 0, nth = 0; i < successors.size(); ++i) {
    const auto role = state.role_of(successors[i]);
    nth = i > 0 && state.role_of(successors[i - 1]) == role ? nth + 1 : 0;
    propose(successors[i].node,
            {.way = Step::Way::successor, .slot = role.second, .key = role.first, .nth = nth});
  }
  propose(state.node_states[from].previous, {.postponed = true, .way = Step::Way::previous});
  propose(state.node_states[from].next, {.postponed = true, .way = Step::Way::next});
}

}  // namespace preheat::detail
