#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/search_state.hpp>

namespace preheat::detail {

/// Numbers the outside inputs of each region of one trial, in the order of first use.
class InputNumbers {
 public:
  explicit InputNumbers(SearchState& state) : state_(state), earlier_trials_(state.last_region) {}

  /// 0 if the region does not use the node.
  std::uint32_t find(RegionSerial region, NodeIndex node) const {
    const SearchState::NodeState& node_state = state_.node_states[node];
    if (node_state.input_of == region) return node_state.input_number;
    if (node_state.input_of <= earlier_trials_) return 0;
    const auto found = shared_.find(pair_of(region, node));
    return found == shared_.end() ? 0 : found->second;
  }

  void insert(RegionSerial region, NodeIndex node, std::uint32_t number) {
    SearchState::NodeState& node_state = state_.node_states[node];
    if (node_state.input_of <= earlier_trials_) {
      node_state.input_of = region;
      node_state.input_number = number;
    } else {
      shared_.emplace(pair_of(region, node), number);
    }
  }

 private:
  static std::uint64_t pair_of(RegionSerial region, NodeIndex node) {
    return std::uint64_t{node} << 32 | region;
  }

  SearchState& state_;
  RegionSerial earlier_trials_;
  // Most nodes feed one region, and their numbers are on the state. These feed several.
  std::unordered_map<std::uint64_t, std::uint32_t> shared_;
};

/// One region as it grows.
class Draft {
 public:
  Draft(SearchState& state, InputNumbers& inputs, NodeIndex seed)
      : state_(&state), inputs_(&inputs), serial_(++state.last_region), first_(seed), last_(seed) {
    members_.reserve(4);
    add(seed);
  }

  /// In the order that they were added.
  const std::vector<NodeIndex>& members() const { return members_; }
  std::vector<NodeIndex> take_members() && { return std::move(members_); }
  NodeIndex seed() const { return members_.front(); }
  bool holds(NodeIndex node) const { return state_->node_states[node].owner == serial_; }
  bool spans(NodeIndex node) const { return first_ < node && node < last_; }

  /// This and the next list all that ties an outside node to this region. Regions that are
  /// interchangeable stay so when each adds a node with the same key and the same ties.
  void describe_wiring(NodeIndex node, std::vector<std::uint32_t>& ties) const {
    ties.assign(1, role_of(node));
    for (const NodeIndex input : state_->dependencies.inputs(node)) ties.push_back(role_of(input));
    state_->effort.spend(ties.size());
  }

  void describe_hazards(NodeIndex node, std::vector<std::uint32_t>& ties) const {
    ties.clear();
    for_each_hazard(node, [&](NodeIndex other) {
      if (holds(other))
        ties.push_back(2 * state_->node_states[other].position + (other < node ? 0 : 1));
    });
    std::ranges::sort(ties);
    ties.erase(std::ranges::unique(ties).begin(), ties.end());
  }

  /// Whether, with this node, the region would reach across an outside write to what it reads.
  bool would_span_a_write(NodeIndex node) const {
    const NodeIndex first = std::min(first_, node);
    const NodeIndex last = std::max(last_, node);
    auto fence = fences_.lower_bound(first);
    if (fence != fences_.end() && *fence == node) ++fence;
    bool blocked = fence != fences_.end() && *fence < last;
    for_each_fence(node, [&](NodeIndex writer) { blocked |= first < writer && writer < last; });
    return blocked;
  }

  void add(NodeIndex node) {
    state_->node_states[node].owner = serial_;
    state_->node_states[node].position = static_cast<std::uint32_t>(members_.size());
    members_.push_back(node);
    first_ = std::min(first_, node);
    last_ = std::max(last_, node);
    for (const NodeIndex input : state_->dependencies.inputs(node)) {
      if (role_of(input) == unrelated) inputs_->insert(serial_, input, ++input_count_);
    }
    fences_.erase(node);
    for_each_fence(node, [this](NodeIndex writer) { fences_.insert(writer); });
  }

  /// Frees the members for other regions.
  void release() const {
    for (const NodeIndex member : members_) state_->node_states[member].owner = 0;
  }

 private:
  static constexpr std::uint32_t unrelated = 0;

  /// Odd for a member, and even for an input.
  std::uint32_t role_of(NodeIndex node) const {
    return holds(node) ? 2 * state_->node_states[node].position + 1
                       : 2 * inputs_->find(serial_, node);
  }

  template <class Visit>
  void for_each_hazard(NodeIndex node, Visit visit) const {
    state_->effort.spend(state_->dependencies.for_each_hazard(node, visit));
  }

  template <class Visit>
  void for_each_fence(NodeIndex node, Visit visit) const {
    for_each_hazard(node, [&](NodeIndex other) {
      if (state_->dependencies.writes(other) && !holds(other)) visit(other);
    });
  }

  SearchState* state_;
  InputNumbers* inputs_;
  RegionSerial serial_;
  std::uint32_t input_count_ = 0;
  NodeIndex first_;
  NodeIndex last_;
  std::vector<NodeIndex> members_;
  /// The outside writes just before and after each member, to the buffers that it reads.
  std::set<NodeIndex> fences_;
};

}  // namespace preheat::detail
