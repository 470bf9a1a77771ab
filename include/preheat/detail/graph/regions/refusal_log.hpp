#pragma once

#include <set>
#include <string>
#include <string_view>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/graph/regions/growth.hpp>

namespace preheat::detail {

inline std::string_view reason_for(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::absent:
      return "has no counterpart there";
    case Obstacle::unkeyed:
      return "is no call, was not tracked, or meets an opaque value";
    case Obstacle::taken:
      return "belongs to another region, or is shared by several";
    case Obstacle::operation:
      return "differs from its counterparts in operator, constants, metadata or state";
    case Obstacle::wiring:
      return "is wired otherwise than its counterparts";
    case Obstacle::write:
      return "lies across an in-place write";
    default:
      return "could close a cycle";
  }
}

/// Writes to the debug log why a group stopped growing: a line for each node at its edge.
inline void log_refusals(const SearchState& state, Growth& growth) {
  if (!log_enabled(LogLevel::debug)) return;
  const Lockstep& regions = growth.regions();
  const std::string group =
      fmt::format("the {} regions of {} nodes around {}", regions.count(), regions.length(),
                  state.graph.label(NodeId{regions.drafts().front().seed()}));

  std::set<NodeIndex> told;
  for (const auto& [node, region, obstacle] : growth.refusals()) {
    if (regions.drafts()[region].holds(node) || !told.insert(node).second) continue;
    const auto& source = state.graph[NodeId{node}].source;
    log(LogLevel::debug, "{} stopped growing: at region {}, {}{} {}", group, region,
        state.graph.label(NodeId{node}),
        source ? fmt::format(" ({}:{})", quote_if_needed(source->file), source->line) : "",
        reason_for(obstacle));
  }
  if (told.empty()) {
    log(LogLevel::debug, "{} stopped growing: they reach the graph's inputs and outputs", group);
  }
}

}  // namespace preheat::detail
