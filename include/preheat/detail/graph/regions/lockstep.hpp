#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <preheat/detail/graph/regions/draft.hpp>

namespace preheat::detail {

/// Why a region cannot take a node.
enum class Obstacle : std::uint8_t {
  none,
  absent,
  unkeyed,
  taken,
  operation,
  wiring,
  write,
  cycle
};

/// The members of each region of a group, in the order that they were added.
using FoundGroup = std::vector<std::vector<NodeIndex>>;

inline std::size_t supporters(std::span<const Obstacle> obstacles) {
  return std::ranges::count(obstacles, Obstacle::none);
}

/// Regions that grow together, a node each at a time, and are a sound group after every step.
///
/// All of the search's soundness is here: what it offers, and when, bears only on how much it
/// finds. Unless the regions are kept, the state is left as it was.
class Lockstep {
 public:
  /// Begins a region at each seed. The seeds are free, and have one key.
  Lockstep(SearchState& state, std::span<const NodeIndex> seeds) : state_(state), inputs_(state) {
    drafts_.reserve(seeds.size());
    state.fetch(seeds);
    for (const NodeIndex seed : seeds) drafts_.emplace_back(state, inputs_, seed);
    state.effort.spend(seeds.size() * (1 + state.dependencies.inputs(seeds.front()).size()));
  }
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;
  ~Lockstep() {
    for (const Draft& draft : drafts_) draft.release();
    state_.contraction.roll_back(0);
  }

  const std::vector<Draft>& drafts() const { return drafts_; }
  std::size_t count() const { return drafts_.size(); }
  std::size_t length() const { return drafts_.front().members().size(); }

  /// Offers each region a node, or `no_node`, and gives the obstacle of each. The regions take
  /// their nodes only if none has one. Where they disagree, the most common case is in the right.
  /// The checks end once fewer than `quorum` regions are without an obstacle.
  std::vector<Obstacle> offer(std::span<const NodeIndex> nodes, std::size_t quorum) {
    std::vector<Obstacle> obstacles = check_availability(nodes);
    require_agreement(obstacles, Obstacle::operation,
                      [&](std::size_t i) { return state_.node_states[nodes[i]].key; });
    if (supporters(obstacles) < quorum) return obstacles;

    state_.fetch(nodes);
    std::vector<std::uint32_t> ties;
    require_agreement(obstacles, Obstacle::wiring, [&](std::size_t i) -> const auto& {
      drafts_[i].describe_wiring(nodes[i], ties);
      return ties;
    });
    if (supporters(obstacles) < quorum) return obstacles;

    // These come last, since a write has a hazard for each of its readers.
    const auto has_hazards = [this](NodeIndex node) {
      return node != no_node && state_.dependencies.has_hazards(node);
    };
    if (std::ranges::any_of(nodes, has_hazards)) {
      require_agreement(obstacles, Obstacle::wiring, [&](std::size_t i) -> const auto& {
        drafts_[i].describe_hazards(nodes[i], ties);
        return ties;
      });
      if (supporters(obstacles) < quorum) return obstacles;
    }

    const std::size_t before = state_.contraction.checkpoint();
    if (merge(nodes, obstacles) == count()) {
      for (std::size_t i = 0; i < count(); ++i) drafts_[i].add(nodes[i]);
    } else {
      state_.contraction.roll_back(before);
    }
    return obstacles;
  }

  /// Gives up the regions that have an obstacle.
  void drop(std::span<const Obstacle> obstacles) {
    std::vector<Draft> kept;
    for (std::size_t i = 0; i < count(); ++i) {
      if (obstacles[i] == Obstacle::none) {
        kept.push_back(std::move(drafts_[i]));
      } else {
        drafts_[i].release();
        state_.contraction.dissolve(drafts_[i].seed());
      }
    }
    drafts_ = std::move(kept);
  }

  /// Takes the regions' nodes for good, and gives them. Nothing else may be called after this.
  FoundGroup keep() {
    FoundGroup regions;
    regions.reserve(count());
    for (Draft& draft : drafts_) regions.push_back(std::move(draft).take_members());
    for (const NodeIndex member : regions.front()) {
      state_.free_nodes[state_.node_states[member].key] -= count();
    }
    drafts_.clear();
    state_.contraction.commit();
    return regions;
  }

 private:
  std::vector<Obstacle> check_availability(std::span<const NodeIndex> nodes) {
    state_.effort.spend(count());
    const std::uint32_t this_offer = ++state_.last_offer;
    std::vector<Obstacle> obstacles(count());
    std::ranges::transform(nodes, obstacles.begin(), [&](NodeIndex node) {
      if (node == no_node) return Obstacle::absent;
      SearchState::NodeState& node_state = state_.node_states[node];
      if (node_state.key == no_key) return Obstacle::unkeyed;
      const bool offered_twice = std::exchange(node_state.last_offer, this_offer) == this_offer;
      return node_state.owner != 0 || offered_twice ? Obstacle::taken : Obstacle::none;
    });
    return obstacles;
  }

  /// Of the regions with no obstacle, gives one to those whose `case_of(index)` is not the usual.
  template <class CaseOf>
  static void require_agreement(std::vector<Obstacle>& obstacles, Obstacle otherwise,
                                CaseOf case_of) {
    using Votes = std::map<std::decay_t<decltype(case_of(0))>, std::size_t>;
    Votes votes;
    std::vector<typename Votes::iterator> ballots(obstacles.size());
    auto last = votes.end();
    for (std::size_t i = 0; i < obstacles.size(); ++i) {
      if (obstacles[i] != Obstacle::none) continue;
      const auto& its_case = case_of(i);
      if (last == votes.end() || last->first != its_case) last = votes.try_emplace(its_case).first;
      ballots[i] = last;
      ++last->second;
    }
    if (votes.size() < 2) return;
    const auto usual = std::ranges::max_element(votes, {}, &Votes::value_type::second);
    for (std::size_t i = 0; i < obstacles.size(); ++i) {
      if (obstacles[i] == Obstacle::none && ballots[i] != usual) obstacles[i] = otherwise;
    }
  }

  /// Gives the number of regions that can take their nodes.
  std::size_t merge(std::span<const NodeIndex> nodes, std::vector<Obstacle>& obstacles) {
    std::size_t merged = 0;
    std::size_t cycles = 0;
    for (std::size_t i = 0; i < count(); ++i) {
      if (obstacles[i] != Obstacle::none) continue;
      // Finding a cycle is slow, and when most of the first regions have one, so do the rest.
      const bool hopeless = cycles > merged + 2;
      if (drafts_[i].would_span_a_write(nodes[i])) {
        obstacles[i] = Obstacle::write;
      } else if (hopeless || !state_.contraction.merge(drafts_[i].seed(), nodes[i])) {
        obstacles[i] = Obstacle::cycle;
        ++cycles;
      } else {
        ++merged;
      }
    }
    return merged;
  }

  SearchState& state_;
  InputNumbers inputs_;
  std::vector<Draft> drafts_;
};

}  // namespace preheat::detail
