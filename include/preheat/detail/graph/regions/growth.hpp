#pragma once

#include <algorithm>
#include <queue>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/lockstep.hpp>
#include <preheat/detail/graph/regions/step.hpp>

namespace preheat::detail {

/// Grows regions from equal seeds, in both directions, as far as they stay interchangeable.
class Growth {
 public:
  /// The first region to refuse a step, and the node that it refused, or else a counterpart.
  struct Refusal {
    NodeIndex node;
    std::size_t region;
    Obstacle obstacle;
  };

  /// In a run of layers, going to predecessors `first` makes the regions begin where the run does,
  /// and going to successors first makes them end where it does.
  Growth(SearchState& state, std::span<const NodeIndex> seeds,
         Step::Way first = Step::Way::predecessor)
      : state_(state), regions_(state, seeds), frontier_(IsLater{first}) {
    extend_frontier();
    grow();
  }

  /// Grows only the regions that can take the `opening` step, and none if fewer than two can. They
  /// cannot be narrowed further.
  Growth(SearchState& state, std::span<const NodeIndex> seeds, const Step& opening)
      : state_(state), regions_(state, seeds), frontier_(IsLater{opening.way}), can_narrow_(false) {
    extend_frontier();
    while (regions_.length() == 1) {
      const std::vector<Obstacle> obstacles = regions_.offer(targets_of(opening), quorum());
      if (supporters(obstacles) < quorum()) return;
      if (regions_.length() == 1) regions_.drop(obstacles);
    }
    extend_frontier();
    grow();
  }

  Lockstep& regions() { return regions_; }
  const std::vector<Refusal>& refusals() const { return refusals_; }

  /// Gives up the fewest regions that let the others go on, and grows those. False if none can.
  bool narrow() {
    std::ranges::sort(stalled_, {}, [](const Stall& s) { return std::tie(s.rank, s.step); });
    while (!stalled_.empty() && !state_.effort.is_exhausted()) {
      const Step step = stalled_.back().step;
      stalled_.pop_back();
      // The regions have grown since the step stalled.
      const std::vector<Obstacle> obstacles = regions_.offer(targets_of(step), quorum());
      if (supporters(obstacles) == regions_.count()) {
        extend_frontier();
      } else if (is_worth_a_loss(step, obstacles)) {
        regions_.drop(obstacles);
        frontier_.push(step);
      } else {
        continue;
      }
      for (const Stall& stall : std::exchange(stalled_, {})) frontier_.push(stall.step);
      grow();
      return true;
    }
    return false;
  }

 private:
  struct IsLater {
    bool operator()(const Step& a, const Step& b) const {
      return std::tuple(a.postponed, a.way != first, a) >
             std::tuple(b.postponed, b.way != first, b);
    }

    Step::Way first;
  };

  /// A step that enough of the regions could take.
  struct Stall {
    Step step;
    /// More regions are better, and then keeping the two that hold a run of layers in phase.
    std::pair<std::size_t, bool> rank;
  };

  /// The fewest regions that are worth going on with: any two at first, and then a majority.
  std::size_t quorum() const { return regions_.length() == 1 ? 2 : regions_.count() / 2 + 1; }

  /// The region that proposes steps. The first and the last are the likeliest to be odd.
  const Draft& guide() const { return regions_.drafts()[regions_.count() / 2]; }

  void extend_frontier() {
    for_each_new_step(state_, guide(), [this](const Step& step) { frontier_.push(step); });
  }

  void grow() {
    while (!frontier_.empty() && !state_.effort.is_exhausted()) {
      const Step step = frontier_.top();
      frontier_.pop();
      attempt(step);
    }
  }

  void attempt(Step step) {
    state_.effort.spend(1);
    const NodeIndex guiding = step.target(state_, guide());
    if (guiding == no_node || guide().holds(guiding)) return;
    if (!step.follows_an_edge() && !belongs_here(guiding)) return;
    const bool needs_all = !can_narrow_ || !step.follows_an_edge();
    if (needs_all && !leads_to_one_key(step, guiding)) return;

    const std::vector<NodeIndex> targets = targets_of(step);
    const auto is_from_elsewhere = [&](NodeIndex node) {
      return node != no_node &&
             state_.node_states[node].source != state_.node_states[guiding].source;
    };
    if (!step.postponed && std::ranges::any_of(targets, is_from_elsewhere)) {
      step.postponed = true;
      frontier_.push(step);
      return;
    }

    const std::vector<Obstacle> obstacles =
        regions_.offer(targets, needs_all ? regions_.count() : quorum());
    const auto obstacle =
        std::ranges::find_if(obstacles, [](auto o) { return o != Obstacle::none; });
    if (obstacle == obstacles.end()) {
      extend_frontier();
    } else if (step.follows_an_edge()) {
      const std::size_t region = obstacle - obstacles.begin();
      refusals_.push_back(
          {targets[region] == no_node ? guiding : targets[region], region, *obstacle});
      if (can_narrow_ && is_worth_a_loss(step, obstacles)) {
        const bool keeps_ends = region > 0 && obstacles.back() == Obstacle::none;
        stalled_.push_back({step, {supporters(obstacles), keeps_ends}});
      }
    }
  }

  /// Stops at the first region that differs from the guide, where an offer would visit them all.
  bool leads_to_one_key(const Step& step, NodeIndex guiding) {
    for (std::size_t region = 0; region < regions_.count(); ++region) {
      state_.effort.spend(1);
      const NodeIndex node = step.target(state_, regions_.drafts()[region]);
      if (node != no_node && state_.node_states[node].key == state_.node_states[guiding].key)
        continue;
      if (step.follows_an_edge()) {
        refusals_.push_back(node == no_node ? Refusal{guiding, region, Obstacle::absent}
                                            : Refusal{node, region, Obstacle::operation});
      }
      return false;
    }
    return true;
  }

  /// Whether to take a neighbor that no edge leads to. One that repeats at another rate than the
  /// regions do is better left to a group of its own.
  bool belongs_here(NodeIndex neighbor) const {
    return guide().spans(neighbor) ||
           state_.free_nodes[state_.node_states[neighbor].key] % regions_.count() == 0;
  }

  std::vector<NodeIndex> targets_of(const Step& step) const {
    std::vector<NodeIndex> targets(regions_.count());
    std::ranges::transform(regions_.drafts(), targets.begin(),
                           [&](const Draft& draft) { return step.target(state_, draft); });
    return targets;
  }

  bool is_worth_a_loss(const Step& step, std::span<const Obstacle> obstacles) const {
    const std::size_t staying = supporters(obstacles);
    // If only the outermost region can't grow, the others would grow into their neighbors' layers.
    const Obstacle outermost =
        step.way == Step::Way::predecessor ? obstacles.front() : obstacles.back();
    const bool wraps =
        regions_.length() > 1 && staying + 1 == obstacles.size() && outermost != Obstacle::none;
    return staying >= quorum() && !wraps;
  }

  SearchState& state_;
  Lockstep regions_;
  std::priority_queue<Step, std::vector<Step>, IsLater> frontier_;
  bool can_narrow_ = true;
  std::vector<Stall> stalled_;
  std::vector<Refusal> refusals_;
};

}  // namespace preheat::detail
