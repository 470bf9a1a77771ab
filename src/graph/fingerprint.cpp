#include <string>
#include <vector>

#include <preheat/detail/graph/node_hasher.hpp>
#include <preheat/graph/fingerprint.hpp>

namespace preheat {
namespace {

/// Gives the fingerprint, or else nothing and the reason in `why_not`.
std::optional<Digest> hash_graph(const Graph& graph, std::string& why_not) {
  detail::NodeHasher hasher;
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
                            graph.label(id), detail::quote(*type));
      return std::nullopt;
    }
  }
  return hasher.finish();
}

}  // namespace

Digest fingerprint(const Graph& graph) {
  std::string why_not;
  if (const auto digest = hash_graph(graph, why_not)) return *digest;
  throw Error(ErrorCode::invalid_argument, "the graph is uncacheable: {}", why_not);
}

std::optional<Digest> try_fingerprint(const Graph& graph) {
  std::string why_not;
  return hash_graph(graph, why_not);
}

}  // namespace preheat
