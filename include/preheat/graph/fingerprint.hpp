#pragma once

#include <optional>

#include <preheat/core/api.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/graph/graph.hpp>

namespace preheat {

/// A digest of what a graph computes, alike in every process and on every machine.
///
/// It covers the nodes' order, operators, arguments, results, global state, writes and aliases. It
/// ignores their names and source positions, and the order of keyword arguments.
///
/// Throws an `Error` that names the node if the graph is uncacheable: if it holds an opaque value
/// with no digest.
PREHEAT_API Digest fingerprint(const Graph& graph);

/// The `fingerprint`, or nothing if the graph is uncacheable.
PREHEAT_API std::optional<Digest> try_fingerprint(const Graph& graph);

}  // namespace preheat
