#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/search_state.hpp>
#include <preheat/graph/region_group.hpp>

namespace preheat::detail {

/// Turns the regions that a search kept into a `RegionGroup`.
class GroupBuilder {
 public:
  using Members = std::vector<NodeIndex>;

  GroupBuilder(const SearchState& state, std::span<const Sighting> sightings)
      : state_(state), sightings_(sightings), in_body_(state.node_states.size()) {}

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
                                  [&](auto& r) { return state_.is_used_outside(r[position]); });
    });

    RegionGroup group;
    group.regions.reserve(regions.size());
    for (const Members& members : regions) {
      const auto member_at = [&](std::size_t position) { return NodeId{members[position]}; };
      const auto input_at = [&](const Use& use) {
        return NodeId{state_.dependencies.inputs(members[use.position])[use.slot]};
      };
      group.regions.push_back(
          {ids_of(order, member_at), ids_of(inputs, input_at), ids_of(outputs, member_at)});
    }
    group.body = body_of(group.regions);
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
      const auto inputs = state_.dependencies.inputs(members[position]);
      for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
        if (seen.insert(inputs[slot]).second) uses.push_back({position, slot});
      }
    }
    return uses;
  }

  Graph body_of(std::span<const Region> regions) {
    const Region& region = regions.front();
    Graph body;
    add_inputs(regions, body);
    const auto translate = [this](NodeId id) { return in_body_[index_of(id)]; };
    for (const NodeId id : region.nodes) {
      Node node = state_.graph[id];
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

  /// An input is marked as an alias of an earlier one if, in any of the regions, they share a
  /// buffer that it writes. A compiler could otherwise reorder a read of one with a write to the
  /// other.
  void add_inputs(std::span<const Region> regions, Graph& body) {
    const std::vector<NodeId>& inputs = regions.front().inputs;
    std::vector<std::vector<NodeId>> aliases(inputs.size());
    for (const Region& region : regions) note_written_aliases(region, aliases);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Node& input = state_.graph[inputs[i]];
      in_body_[index_of(inputs[i])] = body.add({.name = input.name,
                                                .op = Op::placeholder,
                                                .out = input.out,
                                                .aliases = std::move(aliases[i])});
    }
  }

  /// The body begins with its placeholders, so an input's position is its id there.
  void note_written_aliases(const Region& region, std::span<std::vector<NodeId>> aliases) const {
    const Dependencies& dependencies = state_.dependencies;
    std::unordered_map<NodeIndex, std::optional<NodeId>> first_input_in;
    for (const NodeId id : region.nodes) {
      if (!dependencies.writes(index_of(id))) continue;
      for (const NodeId written : state_.graph[id].mutates) {
        first_input_in[dependencies.buffer(index_of(written))];
      }
    }
    if (first_input_in.empty()) return;
    for (std::uint32_t i = 0; i < region.inputs.size(); ++i) {
      const auto found = first_input_in.find(dependencies.buffer(index_of(region.inputs[i])));
      if (found == first_input_in.end()) continue;
      if (std::optional<NodeId>& first = found->second; first) {
        aliases[i].push_back(*first);
      } else {
        first = NodeId{i};
      }
    }
  }

  const SearchState& state_;
  std::span<const Sighting> sightings_;
  std::vector<NodeId> in_body_;
};

}  // namespace preheat::detail
