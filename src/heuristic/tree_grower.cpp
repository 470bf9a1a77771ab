#include "tree_grower.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include <preheat/detail/core/parallel.hpp>

namespace preheat::heuristic {
namespace {

/// Each candidate's index, as often as it should be drawn.
std::vector<std::uint32_t> tickets_for(const std::vector<Candidate>& candidates) {
  double mean = 0;
  for (const Candidate& one : candidates) mean += one.gain / static_cast<double>(candidates.size());
  std::vector<std::uint32_t> tickets;
  for (std::uint32_t i = 0; i < candidates.size(); ++i) {
    const auto earned = mean > 0 ? std::lround(4 * candidates[i].gain / mean) : 0;
    // Formulas are many and alike, and would crowd out the inputs that they are made of.
    tickets.insert(tickets.end(), (1 + earned) * (candidates[i].formula.size() == 1 ? 2 : 1), i);
  }
  return tickets;
}

/// What all the trees that grow at one time share.
struct Nursery {
  const std::vector<Candidate>& candidates;
  std::vector<std::uint32_t> tickets;
  std::size_t tries = 0;
  /// A tree stops this many levels short of its depth, and leaves buds there.
  std::uint32_t bud_depth = 0;
};

using Rows = std::span<Sample::Row>;

/// A tree, or a branch of one.
struct Growth {
  /// A leaf from which a branch is still to be grown, by any thread.
  struct Bud {
    std::uint32_t node;
    Rows rows;
    Dice dice;
  };

  /// Puts the branch in place of the bud that it was grown from.
  void graft(std::uint32_t bud, const Growth& branch) {
    const auto shift = static_cast<std::uint32_t>(tree.size() - 1);
    for (std::size_t i = 0; i < branch.tree.size(); ++i) {
      Forest::Node node = branch.tree[i];
      node.next = node.next == 0 ? bud : node.next + shift;
      (i == 0 ? tree[bud] : tree.emplace_back()) = node;
    }
    for (std::size_t i = 0; i < gains.size(); ++i) gains[i] += branch.gains[i];
  }

  Tree tree{};
  std::vector<double> gains{};  ///< By candidate.
  std::vector<Bud> buds{};
};

class TreeGrower {
 public:
  TreeGrower(const Nursery& nursery, const Sample& sample, Dice dice)
      : nursery_(nursery), sample_(sample), dice_(dice), gains_(nursery.candidates.size()) {}

  /// Reorders the rows, which are some of the sample's.
  Growth grow(Rows rows, std::uint32_t depth) && {
    tree_.emplace_back();
    grow_node(0, rows, depth);
    return {std::move(tree_), std::move(gains_), std::move(buds_)};
  }

 private:
  static constexpr std::size_t fewest_rows_to_split = 4;
  static constexpr std::size_t most_rows_to_judge = 1024;
  static constexpr float rounding_noise = 1e-10F;

  struct Split {
    std::uint32_t candidate = 0;
    float threshold = 0;
    float gain = 0;
  };

  void grow_node(std::uint32_t node, Rows rows, std::uint32_t depth) {
    tree_[node].next = node;
    if (depth == 0 || rows.size() < fewest_rows_to_split) return;
    if (node != 0 && depth == nursery_.bud_depth) {
      buds_.push_back({node, rows, Dice(dice_.below(1 << 30))});
      return;
    }
    // The rows are in random order, and the first judge a split nearly as well as all of them.
    const Rows judges = rows.first(std::min(rows.size(), most_rows_to_judge));
    const Split split = best_split(judges);
    if (split.gain < rounding_noise) return;
    gains_[split.candidate] +=
        split.gain * static_cast<double>(rows.size()) / static_cast<double>(judges.size());

    const auto children = static_cast<std::uint32_t>(tree_.size());
    tree_[node] = {split.threshold, split.candidate, children};
    tree_.resize(children + 2);
    const std::size_t low = partition(rows, split);
    grow_node(children, rows.first(low), depth - 1);
    grow_node(children + 1, rows.subspan(low), depth - 1);
  }

  /// Moves the rows above the threshold to the end, keeping their order. Returns how many are not.
  std::size_t partition(Rows rows, const Split& split) {
    const std::vector<float>& column = nursery_.candidates[split.candidate].column;
    spare_.resize(rows.size());
    std::size_t low = 0;
    std::size_t high = 0;
    for (const Sample::Row row : rows) {
      const bool above = column[row.in_dataset] > split.threshold;
      rows[low] = spare_[high] = row;
      low += static_cast<std::size_t>(!above);
      high += static_cast<std::size_t>(above);
    }
    std::copy_n(spare_.begin(), high, rows.subspan(low).begin());
    return low;
  }

  Split best_split(Rows rows) {
    Sketch all;
    for (const Sample::Row row : rows) all.add(sample_.sketches[row.in_sample], 1);
    Split best;
    const auto try_split = [&](std::uint32_t candidate) {
      const auto& [formula, column, earned] = nursery_.candidates[candidate];
      const std::optional<float> threshold = random_threshold(column, rows);
      if (!threshold) return;
      // Each further term has to pay its way.
      constexpr std::array<float, 5> discount = {1, 1, 0.9F, 0.9F, 0.7F};
      const float gain = gain_of(column, *threshold, rows, all) * discount[formula.size()];
      if (gain > best.gain) best = {candidate, *threshold, gain};
    };
    for (std::size_t i = 0; i < nursery_.tries; ++i) {
      try_split(nursery_.tickets[dice_.below(nursery_.tickets.size())]);
    }
    // More thresholds for the winner sharpen the edges that hardware has.
    for (std::size_t i = 0; i < 8; ++i) try_split(best.candidate);
    return best;
  }

  Sample::Row any_of(Rows rows) { return rows[dice_.below(rows.size())]; }

  /// A random point between the value of a row that the forest gets wrong and some other value.
  std::optional<float> random_threshold(const std::vector<float>& column, Rows rows) {
    Sample::Row worst = any_of(rows);
    for (int rival = 0; rival < 3; ++rival) {
      const Sample::Row row = any_of(rows);
      if (sample_.errors[row.in_sample] > sample_.errors[worst.in_sample]) worst = row;
    }
    const float anchor = column[worst.in_dataset];
    if (dice_.below(4) == 0) {
      if (const auto threshold = threshold_in_tail(column, rows, anchor)) return threshold;
    }
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (const auto threshold = between(anchor, column[any_of(rows).in_dataset])) return threshold;
    }
    return std::nullopt;
  }

  /// A point near one end of the values. The few smallest or largest problems often behave unlike
  /// the rest, and a pair of random rows would seldom part them from it.
  std::optional<float> threshold_in_tail(const std::vector<float>& column, Rows rows, float start) {
    const bool upward = dice_.below(2) == 0;
    float outer = start;
    float inner = start;
    for (std::size_t draw = 0; draw <= std::min<std::size_t>(rows.size() / 4, 32); ++draw) {
      const float value = column[any_of(rows).in_dataset];
      if (value == outer) continue;
      if ((value > outer) == upward) {
        inner = std::exchange(outer, value);
      } else if (inner == outer || (value > inner) == upward) {
        inner = value;
      }
    }
    return between(inner, outer);
  }

  /// A random threshold that parts the two values, if they differ.
  std::optional<float> between(float one, float other) {
    const auto [low, high] = std::minmax(one, other);
    if (!(low < high)) return std::nullopt;
    const float point = low + (high - low) * dice_.fraction();
    return point < high ? point : low;
  }

  /// The squared error that goes away if each side gets a mean of its own.
  float gain_of(const std::vector<float>& column, float threshold, Rows rows,
                const Sketch& all) const {
    // A factor in place of a branch, which would be mispredicted half the time.
    constexpr std::array<float, 2> times = {0, 1};
    Sketch high;
#pragma GCC unroll 2
    for (const Sample::Row& row : rows) {
      const bool above = column[row.in_dataset] > threshold;
      high.add(sample_.sketches[row.in_sample], times[static_cast<std::size_t>(above)]);
    }
    // The padding keeps an empty side from dividing by zero.
    const float scale = 1 / (high.rows() + 0.5F) + 1 / (all.rows() - high.rows() + 0.5F);
    high.add(all, -high.rows() / all.rows());
    return scale * high.squared_error();
  }

  const Nursery& nursery_;
  const Sample& sample_;
  Dice dice_;
  std::vector<Sample::Row> spare_;
  Tree tree_;
  std::vector<double> gains_;
  std::vector<Growth::Bud> buds_;
};

void grow_branches(const Nursery& nursery, const std::vector<Sample>& samples,
                   std::vector<Growth>& trees) {
  std::vector<std::pair<std::size_t, Growth::Bud>> buds;
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    for (const Growth::Bud& bud : trees[tree].buds) buds.emplace_back(tree, bud);
  }
  std::vector<Growth> branches(buds.size());
  detail::parallel_for(buds.size(), [&](std::size_t i) {
    const auto& [tree, bud] = buds[i];
    branches[i] = TreeGrower(nursery, samples[tree], bud.dice).grow(bud.rows, nursery.bud_depth);
  });
  for (std::size_t i = 0; i < buds.size(); ++i) {
    trees[buds[i].first].graft(buds[i].second.node, branches[i]);
  }
}

}  // namespace

std::vector<Tree> grow_trees(std::size_t count, const TreeShape& shape, const Dataset& data,
                             const Residuals& residuals, std::vector<Candidate>& candidates,
                             Dice& dice) {
  // With fewer rows a tree takes a few milliseconds, and is not worth sharing out.
  constexpr std::size_t fewest_rows_to_bud = 1 << 15;
  const Nursery nursery{.candidates = candidates,
                        .tickets = tickets_for(candidates),
                        .tries = shape.tries,
                        .bud_depth = data.rows() < fewest_rows_to_bud ? 0 : (shape.depth + 1) / 2};

  // Each tree and branch has dice of its own, so the number of cores changes nothing.
  const std::uint64_t seed = dice.below(1 << 30);
  std::vector<Sample> samples(count);
  std::vector<Growth> grown(count);
  detail::parallel_for(count, [&](std::size_t i) {
    Dice own(seed + i);
    samples[i] = Sample::draw(data, residuals, shape.rows, own);
    grown[i] = TreeGrower(nursery, samples[i], own).grow(samples[i].rows, shape.depth);
  });
  grow_branches(nursery, samples, grown);

  for (Candidate& candidate : candidates) candidate.gain = 0;
  std::vector<Tree> trees;
  trees.reserve(count);
  for (Growth& one : grown) {
    for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i].gain += one.gains[i];
    trees.push_back(std::move(one.tree));
  }
  return trees;
}

}  // namespace preheat::heuristic
