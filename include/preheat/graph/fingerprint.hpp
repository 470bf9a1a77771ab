#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/graph/graph.hpp>

namespace preheat {
namespace detail {

/// Feeds values and nodes to a `HashingArchive`. It hashes that a value refers to a node, but not
/// to which: what stands for a node is up to the caller.
class NodeHasher {
 public:
  HashingArchive& archive() noexcept { return archive_; }
  /// The type of the first value that could not be seen into, since the last `finish`.
  const std::optional<std::string_view>& unknown_type() const noexcept { return unknown_type_; }

  void add(const Value& value) {
    if (value.is_unknown() && !unknown_type_) unknown_type_ = value.text();
    archive_ << value.kind();
    switch (value.kind()) {
      case Value::Kind::none:
      case Value::Kind::node:
        break;
      case Value::Kind::boolean:
      case Value::Kind::integer:
      case Value::Kind::real:
        archive_ << value.integer();
        break;
      default:
        archive_ << value.text();
        add(value.items());
    }
  }

  void add(std::span<const Value> values) {
    archive_ << values.size();
    for (const Value& value : values) add(value);
  }

  /// All that a node does with its inputs, but for the description of its result.
  void add_operation(const Node& node) {
    archive_ << node.op << (node.op == Op::placeholder ? std::string_view() : node.target)
             << node.state;
    add(node.args);
    archive_ << node.kwargs.size();
    for (const auto& [keyword, value] : node.kwargs) {
      archive_ << keyword;
      add(value);
    }
  }

  Digest finish() {
    unknown_type_.reset();
    return archive_.finish();
  }

 private:
  HashingArchive archive_;
  std::optional<std::string_view> unknown_type_;
};

/// Gives the fingerprint, or else nothing and the reason in `why_not`.
inline std::optional<Digest> hash_graph(const Graph& graph, std::string& why_not) {
  NodeHasher hasher;
  hasher.archive() << "preheat graph 1" << graph.size();

  // Erased nodes leave gaps among the ids, so nodes are known by their ranks.
  std::vector<std::uint32_t> ranks(graph.id_limit());
  const auto add_ranks = [&](std::span<const NodeId> ids) {
    hasher.archive() << ids.size();
    for (const NodeId id : ids) hasher.archive() << ranks[index_of(id)];
  };

  std::uint32_t rank = 0;
  for (const NodeId id : graph.ids()) {
    const Node& node = graph[id];
    ranks[index_of(id)] = rank++;
    hasher.add_operation(node);
    hasher.add(node.out);
    add_ranks(graph.inputs(id));
    add_ranks(node.mutates);
    add_ranks(node.aliases);
    if (const auto& type = hasher.unknown_type()) {
      why_not = fmt::format("{} holds an opaque value of type {}; supply that value's digest",
                            graph.label(id), quote(*type));
      return std::nullopt;
    }
  }
  return hasher.finish();
}

}  // namespace detail

/// A digest of what a graph computes, alike in every process and on every machine.
///
/// It covers the nodes' order, operators, arguments, results, global state, writes and aliases. It
/// ignores their names and source positions, and the order of keyword arguments.
///
/// Throws an `Error` that names the node if the graph is uncacheable: if it holds an opaque value
/// with no digest.
inline Digest fingerprint(const Graph& graph) {
  std::string why_not;
  if (const auto digest = detail::hash_graph(graph, why_not)) return *digest;
  throw Error(ErrorCode::invalid_argument, "the graph is uncacheable: {}", why_not);
}

/// The `fingerprint`, or nothing if the graph is uncacheable.
inline std::optional<Digest> try_fingerprint(const Graph& graph) {
  std::string why_not;
  return detail::hash_graph(graph, why_not);
}

}  // namespace preheat
