#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <queue>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/growth.hpp>
#include <preheat/detail/graph/regions/refusal_log.hpp>
#include <preheat/detail/graph/regions/worth.hpp>

namespace preheat::detail {

/// Takes the worthiest group that any key's nodes can seed, then the worthiest in what is left,
/// and so on. A group's worth is measured again only when it comes to the head of the queue.
class RegionSearch {
 public:
  explicit RegionSearch(SearchState& state)
      : state_(state), is_picked_(state.node_states.size()), families_(state.free_nodes.size()) {
    for (NodeIndex node = 0; node < state.node_states.size(); ++node) {
      if (const NodeKey key = state.node_states[node].key; key != no_key)
        families_[key].nodes.push_back(node);
    }
  }

  std::vector<FoundGroup> run() && {
    state_.effort.allow(32);
    survey();
    state_.effort.allow(8);
    while (!queue_.empty() && !state_.effort.is_exhausted()) {
      const auto [promised, rarity, key] = queue_.top();
      queue_.pop();
      if (state_.free_nodes[key] < 2) continue;
      if (!has_usable_plan(families_[key])) make_plan(key);

      const Plan& plan = *families_[key].plan;
      if (plan.worth == 0 || plan.is_scattered(state_.free_nodes[key])) continue;
      const bool is_best = plan.worth >= promised || !state_.effort.can_compare();
      if (is_best && !take(plan)) continue;
      if (state_.effort.can_compare() || !is_best) enqueue(key, plan.worth);
    }
    return std::move(groups_);
  }

 private:
  struct Plan {
    /// Whether the best that some nodes can seed is a pair, for a small part of them. To plan anew
    /// for each such part would take more than linear time, so they are left to a `PairSweep`.
    bool is_scattered(std::size_t nodes) const { return length == 2 && 3 * seeds.size() < nodes; }

    std::vector<NodeIndex> seeds{};
    std::size_t length = 0;
    double worth = 0;
    std::size_t groups_before = 0;
  };

  /// The nodes with one key.
  struct Family {
    std::vector<NodeIndex> nodes;
    std::shared_ptr<const Plan> plan;
  };

  /// Plans for each key, the commonest first.
  void survey() {
    std::vector<std::pair<std::size_t, NodeKey>> sizes;
    for (NodeKey key = 0; key < families_.size(); ++key) {
      if (state_.free_nodes[key] >= 2) sizes.emplace_back(state_.free_nodes[key], key);
    }
    std::ranges::sort(sizes, std::greater());
    for (const auto& [size, key] : sizes) {
      const auto& plan = families_[key].plan;
      if (!plan && state_.effort.can_compare()) make_plan(key);
      enqueue(key, plan ? plan->worth : 0);
    }
  }

  /// Of equal plans, that of the rarer key wins: it has fewer ways to be out of phase.
  void enqueue(NodeKey key, double worth) {
    queue_.emplace(worth, -static_cast<std::ptrdiff_t>(state_.free_nodes[key]), key);
  }

  bool is_free(NodeIndex node) const { return state_.node_states[node].owner == 0; }

  bool has_usable_plan(const Family& family) const {
    if (!family.plan) return false;
    if (family.plan->groups_before == groups_.size()) return true;
    return !state_.effort.can_compare() &&
           std::ranges::all_of(family.plan->seeds, [this](NodeIndex n) { return is_free(n); });
  }

  void make_plan(NodeKey key) {
    std::vector<NodeIndex>& nodes = families_[key].nodes;
    std::erase_if(nodes, [this](NodeIndex node) { return !is_free(node); });
    families_[key].plan = samples_are_scattered(nodes)
                              ? std::make_shared<Plan>(Plan{.groups_before = groups_.size()})
                              : plan_for(nodes);
  }

  /// A quick check that avoids planning for a large family whose nodes are scattered.
  bool samples_are_scattered(std::span<const NodeIndex> nodes) {
    constexpr std::size_t samples = 4;
    constexpr std::size_t sample_size = 512;
    if (nodes.size() < 2 * samples * sample_size) return false;
    for (std::size_t i = 0; i < samples; ++i) {
      const std::size_t start = (nodes.size() - sample_size) * i / (samples - 1);
      if (!plan_for(nodes.subspan(start, sample_size))->is_scattered(sample_size)) return false;
    }
    return true;
  }

  std::shared_ptr<Plan> plan_for(std::span<const NodeIndex> nodes) {
    auto plan = std::make_shared<Plan>(Plan{.groups_before = groups_.size()});
    // Seeds that feed each other, as in a chain of equal nodes, leave each other no room.
    const std::vector<NodeIndex> spaced = spaced_out(nodes);
    const bool can_space = spaced.size() >= 2 && spaced.size() < nodes.size();
    const bool is_crowded = can_space && 3 * spaced.size() <= 2 * nodes.size();
    if (!is_crowded || !is_mostly_one_run(nodes)) improve(plan, nodes);
    if (is_crowded ? 2 * plan->seeds.size() <= nodes.size() : can_space && plan->worth == 0) {
      improve(plan, spaced);
    }
    return plan;
  }

  /// Whether few other nodes lie among these.
  static bool is_mostly_one_run(std::span<const NodeIndex> nodes) {
    return nodes.back() - nodes.front() < nodes.size() + nodes.size() / 8;
  }

  /// Tries all the seeds, and then ever fewer of them.
  void improve(const std::shared_ptr<Plan>& plan, std::span<const NodeIndex> seeds) {
    Growth growth(state_, seeds);
    const Lockstep& regions = growth.regions();
    // A key with all its nodes at one position would grow into these same regions.
    for (const NodeIndex member : regions.drafts().front().members()) {
      const NodeKey key = state_.node_states[member].key;
      if (state_.free_nodes[key] == seeds.size()) families_[key].plan = plan;
    }
    do {
      state_.effort.spend(regions.length());
      if (const double worth = worth_of(state_, regions); worth > plan->worth) {
        plan->worth = worth;
        plan->length = regions.length();
        plan->seeds.resize(regions.count());
        std::ranges::transform(regions.drafts(), plan->seeds.begin(), &Draft::seed);
      }
    } while ((state_.effort.can_compare() || regions.length() == 1) && growth.narrow());
  }

  /// As many of the nodes as can be picked in order with none an input of another.
  std::vector<NodeIndex> spaced_out(std::span<const NodeIndex> nodes) {
    std::vector<NodeIndex> picked;
    const auto was_picked = [this](NodeIndex node) { return is_picked_[node]; };
    for (const NodeIndex node : nodes) {
      if (std::ranges::any_of(state_.dependencies.inputs(node), was_picked)) continue;
      picked.push_back(node);
      is_picked_[node] = true;
    }
    for (const NodeIndex node : picked) is_picked_[node] = false;
    return picked;
  }

  /// Longer regions are better, and then those with fewer values that cross their edge.
  std::pair<std::size_t, std::ptrdiff_t> merit_of(const Lockstep& regions) const {
    const auto crosses = [this](NodeIndex member) { return state_.is_used_outside(member); };
    return {regions.length(), -std::ranges::count_if(regions.drafts().front().members(), crosses)};
  }

  bool take(const Plan& plan) {
    std::optional<Growth> growth(std::in_place, state_, plan.seeds);
    // Going forwards first may cut a run of layers at a narrower place.
    if (const auto merit = merit_of(growth->regions());
        merit.second < -1 && state_.effort.can_compare()) {
      growth.emplace(state_, plan.seeds, Step::Way::successor);
      if (merit_of(growth->regions()) <= merit) growth.emplace(state_, plan.seeds);
    }
    Lockstep& regions = growth->regions();
    if (regions.length() < 2) return false;
    log_refusals(state_, *growth);
    groups_.push_back(regions.keep());
    return true;
  }

  SearchState& state_;
  std::vector<bool> is_picked_;
  std::vector<Family> families_;
  std::priority_queue<std::tuple<double, std::ptrdiff_t, NodeKey>> queue_;
  std::vector<FoundGroup> groups_;
};

}  // namespace preheat::detail
