#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <preheat/graph/region_group.hpp>
#include <preheat/graph/regions/board.hpp>

namespace preheat::detail {

/// Turns the regions that a search kept into a `RegionGroup`.
class GroupBuilder {
 public:
  using Members = std::vector<NodeIndex>;

  GroupBuilder(const Board& board, std::span<const Sighting> sightings)
      : board_(board), sightings_(sightings), in_body_(board.squares.size()) {}

  RegionGroup build(const std::vector<Members>& regions) {
    // The regions have the same edges within, so the order of the first suits them all.
    const Members& model = regions.front();
    std::vector<std::size_t> order(model.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t position) { return model[position]; });

    const std::vector<Use> inputs = first_uses(model, order);
    std::vector<std::size_t> outputs = order;
    std::erase_if(outputs, [&](std::size_t position) {
      return std::ranges::none_of(regions,
                                  [&](auto& r) { return board_.is_used_outside(r[position]); });
    });

    RegionGroup group;
    group.regions.reserve(regions.size());
    for (const Members& members : regions) {
      const auto member_at = [&](std::size_t position) { return NodeId{members[position]}; };
      const auto input_at = [&](const Use& use) {
        return NodeId{board_.dependencies.inputs(members[use.position])[use.slot]};
      };
      group.regions.push_back(
          {ids_of(order, member_at), ids_of(inputs, input_at), ids_of(outputs, member_at)});
    }
    group.body = body_of(group.regions.front());
    return group;
  }

 private:
  struct Use {
    std::size_t position;
    std::size_t slot;
  };

  template <class Places, class Find>
  static std::vector<NodeId> ids_of(const Places& places, Find find) {
    std::vector<NodeId> ids(places.size());
    std::ranges::transform(places, ids.begin(), find);
    return ids;
  }

  std::vector<Use> first_uses(const Members& members, std::span<const std::size_t> order) const {
    std::vector<Use> uses;
    std::unordered_set<NodeIndex> seen(members.begin(), members.end());
    for (const std::size_t position : order) {
      const auto inputs = board_.dependencies.inputs(members[position]);
      for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
        if (seen.insert(inputs[slot]).second) uses.push_back({position, slot});
      }
    }
    return uses;
  }

  Graph body_of(const Region& region) {
    Graph body;
    add_inputs(region, body);
    const auto translate = [this](NodeId id) { return in_body_[index_of(id)]; };
    for (const NodeId id : region.nodes) {
      Node node = board_.graph[id];
      node.state = full_state(node, sightings_[index_of(id)]);
      for (Value& value : node.args) value = value.map_nodes(translate);
      for (auto& [keyword, value] : node.kwargs) value = value.map_nodes(translate);
      std::ranges::transform(node.mutates, node.mutates.begin(), translate);
      std::ranges::transform(node.aliases, node.aliases.begin(), translate);
      in_body_[index_of(id)] = body.add(std::move(node));
    }
    const std::vector<NodeId> results = ids_of(region.outputs, translate);
    body.add_output({results.begin(), results.end()});
    return body;
  }

  /// Inputs that share a buffer which the region writes are marked as aliases, or a compiler
  /// could reorder a read of one with a write to the other.
  void add_inputs(const Region& region, Graph& body) {
    std::unordered_map<NodeIndex, std::optional<NodeId>> first_input_in;
    for (const NodeId id : region.nodes) {
      for (const NodeId written : board_.graph[id].mutates) {
        first_input_in[board_.dependencies.buffer(index_of(written))];
      }
    }
    for (const NodeId id : region.inputs) {
      Node input{.name = board_.graph[id].name, .op = Op::placeholder, .out = board_.graph[id].out};
      const auto first = first_input_in.find(board_.dependencies.buffer(index_of(id)));
      const bool is_written = first != first_input_in.end();
      if (is_written && first->second) input.aliases = {*first->second};
      in_body_[index_of(id)] = body.add(std::move(input));
      if (is_written && !first->second) first->second = in_body_[index_of(id)];
    }
  }

  const Board& board_;
  std::span<const Sighting> sightings_;
  std::vector<NodeId> in_body_;
};

}  // namespace preheat::detail
