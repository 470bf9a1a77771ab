#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/dependencies.hpp>
#include <preheat/detail/graph/regions/effort.hpp>

namespace preheat::detail {

/// The graph with each region collapsed to one unit, kept free of cycles. Changes can be undone.
///
/// Each unit has a level, and no edge leads to a lower level. So a cycle that a merge would close
/// lies between the levels of the two that merge, and the search for it stays local.
class Contraction {
 public:
  Contraction(const Dependencies& dependencies, Effort& effort)
      : dependencies_(dependencies), effort_(effort), units_(dependencies.size()) {
    for (NodeIndex node = 0; node < units_.size(); ++node) {
      units_[node] = {.leader = node, .next = node, .level = first_level + node};
    }
  }

  /// Merges a lone node into the unit that `leader` began. Refuses, and changes nothing, if that
  /// would close a cycle or if it would take too long to be sure.
  bool merge(NodeIndex leader, NodeIndex node) {
    const std::size_t before = checkpoint();
    const std::uint32_t from = units_[node].level;
    const std::uint32_t to = units_[leader].level;
    if ((from >= to && !clear_the_way(leader, node, Side::before)) ||
        (from <= to && !clear_the_way(leader, node, Side::after))) {
      roll_back(before);
      return false;
    }
    Unit& head = edit(leader);
    edit(node) = {.leader = leader, .next = std::exchange(head.next, node), .level = to};
    return true;
  }

  /// Makes each member of a unit a lone node again.
  void dissolve(NodeIndex leader) {
    const std::uint32_t level = units_[leader].level;
    NodeIndex member = leader;
    do {
      member = std::exchange(edit(member), {.leader = member, .next = member, .level = level}).next;
    } while (member != leader);
  }

  std::size_t checkpoint() const { return journal_.size(); }

  void roll_back(std::size_t checkpoint) {
    for (; journal_.size() > checkpoint; journal_.pop_back()) {
      units_[journal_.back().node] = journal_.back().before;
    }
  }

  /// Makes the changes so far final.
  void commit() { journal_.clear(); }

 private:
  enum class Side { before, after };

  struct Unit {
    NodeIndex leader;
    NodeIndex next;       ///< The members form a ring.
    std::uint32_t level;  ///< Only the leader's counts.
  };

  struct Change {
    NodeIndex node;
    Unit before;
  };

  static constexpr std::uint32_t first_level = 1U << 31;
  static constexpr std::size_t longest_search = 2048;

  /// Moves all that must run on one side of `node` to that side of the unit. Fails if that
  /// includes the unit itself.
  bool clear_the_way(NodeIndex leader, NodeIndex node, Side side) {
    const std::uint32_t level = units_[leader].level;
    const std::uint32_t clear = side == Side::before ? level - 1 : level + 1;
    bool reached_unit = false;
    const auto move = [&](NodeIndex other) {
      const NodeIndex unit = units_[other].leader;
      if (unit == leader) {
        reached_unit = true;
      } else if (side == Side::before ? units_[unit].level > clear : units_[unit].level < clear) {
        edit(unit).level = clear;
        moved_.push_back(unit);
      }
    };

    moved_.clear();
    visit_neighbors(node, side, move);
    reached_unit = false;  // A direct edge is no cycle.
    std::size_t searched = 0;
    while (!moved_.empty()) {
      const NodeIndex unit = moved_.back();
      moved_.pop_back();
      NodeIndex member = unit;
      do {
        searched += visit_neighbors(member, side, move);
        if (reached_unit || searched > longest_search) return false;
        member = units_[member].next;
      } while (member != unit);
    }
    return true;
  }

  /// Gives the number of neighbors.
  template <class Visit>
  std::size_t visit_neighbors(NodeIndex node, Side side, const Visit& visit) {
    std::size_t count = 0;
    if (side == Side::before) {
      for (const NodeIndex earlier : dependencies_.predecessors(node)) visit(earlier);
      count = dependencies_.predecessors(node).size();
    } else {
      for (const auto& edge : dependencies_.successors(node)) visit(edge.node);
      count = dependencies_.successors(node).size();
    }
    effort_.spend(count);
    return count;
  }

  Unit& edit(NodeIndex node) {
    journal_.push_back({node, units_[node]});
    return units_[node];
  }

  const Dependencies& dependencies_;
  Effort& effort_;
  std::vector<Unit> units_;
  std::vector<Change> journal_;
  std::vector<NodeIndex> moved_;
};

}  // namespace preheat::detail
