#pragma once

#include <string>
#include <unordered_map>

#include <preheat/graph/graph.hpp>

#include "json_tree.hpp"

namespace preheat::detail {

using NodesByName = std::unordered_map<std::string, NodeId>;

/// The node that one line describes. Throws an `Error` for anything that it does not understand,
/// since what it skipped would be missing from the fingerprint.
Node read_node(const JsonTree& line, const NodesByName& earlier);

}  // namespace preheat::detail
