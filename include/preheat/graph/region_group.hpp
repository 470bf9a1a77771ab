#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/graph/graph.hpp>

namespace preheat {

/// A part of a graph that one call to its group's body can replace.
struct Region {
  std::vector<NodeId> nodes{};    ///< In the order of the body's calls, which is topological.
  std::vector<NodeId> inputs{};   ///< The outside nodes to pass for the body's placeholders.
  std::vector<NodeId> outputs{};  ///< The members that the body's results stand for.
};

/// Two or more regions that compute the same thing, position by position.
struct RegionGroup {
  std::vector<Region> regions{};
  /// Placeholders, the calls, and an output: a tuple of each value that any of the regions gives
  /// to the rest of the graph. It always has a `fingerprint`. A placeholder aliases another if, in
  /// any of the regions, they share memory that it writes.
  Graph body{};

  std::size_t length() const { return regions.front().nodes.size(); }
  /// The nodes that need no compile when the body is compiled once.
  std::size_t nodes_saved() const { return (regions.size() - 1) * length(); }
};

/// One thing to run: a region if `region` is set, or else a node that is in none.
struct Task {
  NodeId node{};  ///< For a region, its earliest member.
  const Region* region = nullptr;
  std::size_t group = 0;  ///< The index of the region's group.
};

/// An order in which to run a graph with each region as one call. It respects inputs and in-place
/// writes, and otherwise follows the graph's order. The tasks point into `groups`.
///
/// Throws an `Error` if the groups do not fit the graph, so that there is no such order.
PREHEAT_API std::vector<Task> schedule(const Graph& graph, std::span<const RegionGroup> groups);

/// A Graphviz picture of a graph, with a box around each region and a color for each group.
PREHEAT_API std::string to_dot(const Graph& graph, std::span<const RegionGroup> groups);

}  // namespace preheat
