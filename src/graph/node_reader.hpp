#pragma once

#include <string_view>
#include <unordered_map>

#include <preheat/core/digest.hpp>
#include <preheat/graph/graph.hpp>

#include "json_tree.hpp"

namespace preheat::detail {

/// What the lines so far have defined.
struct EarlierLines {
  /// The names are those in the graph.
  std::unordered_map<std::string_view, NodeId> nodes;
  /// By the digest of their JSON. A model has few different results, and a copy for each node
  /// would take more memory than the nodes do.
  std::unordered_map<Digest, Value> results;
};

/// The node that one line describes. Throws an `Error` for anything that it does not understand,
/// since what it skipped would be missing from the fingerprint.
Node read_node(const JsonTree& line, EarlierLines& earlier);

}  // namespace preheat::detail
