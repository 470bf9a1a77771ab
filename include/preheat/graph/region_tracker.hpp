#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/graph/sighting.hpp>
#include <preheat/graph/graph.hpp>
#include <preheat/graph/region_group.hpp>

namespace preheat {

/// Finds the repeated regions of a graph, so that a model of many layers compiles one.
///
/// The regions of a group agree, position by position, in operators, constants, metadata, state,
/// wiring, and the pattern of their outside inputs. No node is in two regions. Replacing every
/// region by a call leaves the graph acyclic, and moves nothing across an in-place write.
///
/// A tracker serves one graph, and is safe to call from many threads.
class PREHEAT_API RegionTracker {
 public:
  /// Lets a node be part of a region. Call it as the compiler adds the node.
  ///
  /// Nodes match only if both this `state` and their own `Node::state` do. They need not share a
  /// `source`: it settles where a layer begins when the graph leaves that open.
  void track(NodeId node, const SourcePosition& source = {}, const std::string& state = {});

  /// The groups, with those that save the most nodes first. The same graph gives the same result,
  /// in near-linear time. The debug log says why each group stopped growing.
  ///
  /// Left out are nodes that were not tracked or have been erased, and those whose arguments,
  /// inputs or result hold an opaque value with no digest.
  std::vector<RegionGroup> identical_regions(const Graph& graph) const;

 private:
  mutable detail::Mutex mutex_;
  std::set<std::string> states_;
  std::vector<detail::Sighting> sightings_;
};

/// The groups of a finished graph. The calls that have a `Node::source` count as tracked, or all
/// of them if none has one.
PREHEAT_API std::vector<RegionGroup> identical_regions(const Graph& graph);

}  // namespace preheat
