#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include <preheat/graph/graph.hpp>

namespace preheat::detail {

/// A `NodeId` as a number, which is also the node's place in the graph's order.
using NodeIndex = std::uint32_t;
inline constexpr NodeIndex no_node = std::numeric_limits<NodeIndex>::max();

/// What must run before what.
///
/// A node follows its inputs. Nodes that may share memory have one buffer, and a node reads the
/// buffers of all its inputs. Each write keeps its place among the other accesses to its buffer:
/// those edges are the hazards.
class Dependencies {
 public:
  struct Successor {
    NodeIndex node;
    std::uint32_t slot;  ///< The edge's place among the predecessors of `node`.
  };

  explicit Dependencies(const Graph& graph) : nodes_(graph.id_limit() + 1) {
    const std::vector<NodeId> ids = graph.ids();
    find_buffers(graph, ids);
    find_predecessors(graph);
    find_successors();
  }

  NodeIndex size() const { return static_cast<NodeIndex>(nodes_.size() - 1); }
  std::size_t edge_count() const { return predecessors_.size(); }
  NodeIndex buffer(NodeIndex node) const { return nodes_[node].buffer; }
  bool writes(NodeIndex node) const { return nodes_[node].writes; }
  bool has_hazards(NodeIndex node) const { return nodes_[node].has_hazards; }

  /// The inputs, as in `Graph::inputs`, and then the hazards.
  std::span<const NodeIndex> predecessors(NodeIndex node) const {
    return {predecessors_.data() + nodes_[node].first_predecessor,
            predecessors_.data() + nodes_[node + 1].first_predecessor};
  }
  std::span<const NodeIndex> inputs(NodeIndex node) const {
    return predecessors(node).first(nodes_[node].input_count);
  }
  std::span<const Successor> successors(NodeIndex node) const {
    return {successors_.data() + nodes_[node].first_successor,
            successors_.data() + nodes_[node + 1].first_successor};
  }
  bool is_hazard(const Successor& edge) const { return edge.slot >= nodes_[edge.node].input_count; }

  /// Calls `visit(other)` for each hazard before or after the node, and gives the number of edges
  /// that it looked at.
  template <class Visit>
  std::size_t for_each_hazard(NodeIndex node, Visit visit) const {
    if (!has_hazards(node)) return 0;
    std::ranges::for_each(predecessors(node).subspan(nodes_[node].input_count), visit);
    for (const Successor& edge : successors(node)) {
      if (is_hazard(edge)) visit(edge.node);
    }
    return predecessors(node).size() + successors(node).size();
  }

  /// Orders each node's successors by `projection(Successor)`.
  template <class Projection>
  void sort_successors(Projection projection) {
    for (NodeIndex node = 0; node < size(); ++node) {
      std::ranges::sort(successors_.data() + nodes_[node].first_successor,
                        successors_.data() + nodes_[node + 1].first_successor, {}, projection);
    }
  }

 private:
  struct Links {
    std::size_t first_predecessor = 0;
    std::size_t first_successor = 0;
    std::uint32_t input_count = 0;
    NodeIndex buffer = 0;
    bool writes = false;
    bool has_hazards = false;
  };

  struct Accesses {
    NodeIndex last_node = no_node;
    NodeIndex last_writer = no_node;
    std::vector<NodeIndex> readers_since;
  };
  using WrittenBuffers = std::unordered_map<NodeIndex, Accesses>;

  void find_buffers(const Graph& graph, const std::vector<NodeId>& ids) {
    const auto root = [this](NodeIndex node) {
      while (buffer(node) != node) node = nodes_[node].buffer = buffer(buffer(node));
      return node;
    };
    for (NodeIndex node = 0; node < size(); ++node) nodes_[node].buffer = node;
    for (const NodeId id : ids) {
      nodes_[index_of(id)].writes = !graph[id].mutates.empty();
      for (const NodeId other : graph[id].aliases) {
        const NodeIndex shared = root(index_of(other));
        nodes_[root(index_of(id))].buffer = shared;
      }
    }
    for (NodeIndex node = 0; node < size(); ++node) nodes_[node].buffer = root(node);
  }

  void find_predecessors(const Graph& graph) {
    WrittenBuffers written;
    for (NodeIndex node = 0; node < size(); ++node) {
      if (!writes(node)) continue;
      for (const NodeId input : graph[NodeId{node}].mutates) written[buffer(index_of(input))];
    }
    for (NodeIndex node = 0; node < size(); ++node) {
      if (const NodeId id{node}; graph.contains(id)) {
        for (const NodeId input : graph.inputs(id)) predecessors_.push_back(index_of(input));
        nodes_[node].input_count = static_cast<std::uint32_t>(graph.inputs(id).size());
        if (!written.empty()) add_hazards(graph, id, written);
      }
      nodes_[node + 1].first_predecessor = predecessors_.size();
    }
  }

  void add_hazards(const Graph& graph, NodeId id, WrittenBuffers& written) {
    const NodeIndex node = index_of(id);
    const auto follow = [&](NodeIndex earlier) {
      if (earlier == no_node || earlier == node) return;
      predecessors_.push_back(earlier);
      nodes_[earlier].has_hazards = nodes_[node].has_hazards = true;
    };
    for (const NodeId input : graph.inputs(id)) {
      const auto found = written.find(buffer(index_of(input)));
      if (found == written.end() || std::exchange(found->second.last_node, node) == node) continue;
      follow(found->second.last_writer);
      found->second.readers_since.push_back(node);
    }
    if (!writes(node)) return;
    for (const NodeId input : graph[id].mutates) {
      Accesses& accesses = written[buffer(index_of(input))];
      std::ranges::for_each(accesses.readers_since, follow);
      accesses.readers_since.clear();
      accesses.last_writer = node;
    }
  }

  // A counting sort: each node's share is filled from its end.
  void find_successors() {
    for (const NodeIndex node : predecessors_) ++nodes_[node].first_successor;
    for (NodeIndex node = 0; node < size(); ++node) {
      nodes_[node + 1].first_successor += nodes_[node].first_successor;
    }
    successors_.resize(predecessors_.size());
    for (NodeIndex node = size(); node-- > 0;) {
      for (std::uint32_t slot = 0; const NodeIndex earlier : predecessors(node)) {
        successors_[--nodes_[earlier].first_successor] = {node, slot++};
      }
    }
  }

  std::vector<Links> nodes_;
  std::vector<NodeIndex> predecessors_;
  std::vector<Successor> successors_;
};

}  // namespace preheat::detail
