#include "tree_grower.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include <preheat/core/parallel.hpp>

namespace preheat::heuristic {
namespace {

/// The residuals of some rows, folded into a few lanes, so that the cost of judging a split does
/// not grow with the number of choices. The last lane counts the rows.
struct Sketch {
  static constexpr std::size_t error_lanes = 7;

  void add(const Sketch& other, float times) {
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] += other.lanes[i] * times;
  }

  float rows() const { return lanes.back(); }
  float squared_error() const {
    const auto errors = std::span(lanes).first<error_lanes>();
    return std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0F);
  }

  alignas(32) std::array<float, error_lanes + 1> lanes{};
};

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

class TreeGrower {
 public:
  struct Grown {
    Tree tree;
    std::vector<double> gains;  ///< By candidate.
  };

  TreeGrower(const std::vector<Candidate>& candidates, const TreeShape& shape, Dice dice)
      : candidates_(candidates),
        shape_(shape),
        dice_(dice),
        tickets_(tickets_for(candidates)),
        gains_(candidates.size()) {}

  Grown grow(const Residuals& residuals, std::size_t choices) && {
    std::vector<std::uint32_t> rows(residuals.size());
    std::iota(rows.begin(), rows.end(), 0);
    const std::size_t count = std::min(shape_.rows, rows.size());
    for (std::size_t i = 0; i < count; ++i)
      std::swap(rows[i], rows[i + dice_.below(rows.size() - i)]);
    rows.resize(count);

    sketch(residuals, choices, rows);
    tree_.emplace_back();
    grow_node(0, rows, shape_.depth);
    return {std::move(tree_), std::move(gains_)};
  }

 private:
  using Rows = std::span<std::uint32_t>;

  static constexpr std::size_t fewest_rows_to_split = 4;
  static constexpr std::size_t most_rows_to_judge = 1024;
  static constexpr float rounding_noise = 1e-10F;

  struct Split {
    std::uint32_t candidate = 0;
    float threshold = 0;
    float gain = 0;
  };

  /// Deals the choices to the lanes with random signs, which keeps distances right on average.
  void sketch(const Residuals& residuals, std::size_t choices, Rows rows) {
    std::vector<std::pair<std::size_t, float>> lane_and_sign(choices);
    for (std::size_t i = 0; i < choices; ++i) {
      lane_and_sign[i] = {i % Sketch::error_lanes, dice_.below(2) == 0 ? 1 : -1};
      std::swap(lane_and_sign[i], lane_and_sign[dice_.below(i + 1)]);
    }
    sketches_.resize(residuals.size());
    errors_.resize(residuals.size());
    for (const std::uint32_t row : rows) {
      for (const Residual& residual : residuals[row]) {
        const auto [lane, sign] = lane_and_sign[residual.choice];
        sketches_[row].lanes[lane] += sign * residual.weighted_error;
      }
      sketches_[row].lanes.back() = 1;
      errors_[row] = sketches_[row].squared_error();
    }
  }

  void grow_node(std::uint32_t node, Rows rows, std::uint32_t depth) {
    tree_[node].next = node;
    if (depth == 0 || rows.size() < fewest_rows_to_split) return;
    // The rows are in random order, and a sample judges a split nearly as well as all of them.
    const Rows sample = rows.first(std::min(rows.size(), most_rows_to_judge));
    const Split split = best_split(sample);
    if (split.gain < rounding_noise) return;
    gains_[split.candidate] +=
        split.gain * static_cast<double>(rows.size()) / static_cast<double>(sample.size());

    const auto children = static_cast<std::uint32_t>(tree_.size());
    tree_[node] = {split.threshold, split.candidate, children};
    tree_.resize(children + 2);
    const std::size_t low = partition(rows, split);
    grow_node(children, rows.first(low), depth - 1);
    grow_node(children + 1, rows.subspan(low), depth - 1);
  }

  /// Moves the rows above the threshold to the end, keeping their order. Returns how many are not.
  std::size_t partition(Rows rows, const Split& split) {
    const std::vector<float>& column = candidates_[split.candidate].column;
    spare_.resize(rows.size());
    std::size_t low = 0;
    std::size_t high = 0;
    for (const std::uint32_t row : rows) {
      const bool above = column[row] > split.threshold;
      rows[low] = spare_[high] = row;
      low += static_cast<std::size_t>(!above);
      high += static_cast<std::size_t>(above);
    }
    std::copy_n(spare_.begin(), high, rows.subspan(low).begin());
    return low;
  }

  Split best_split(Rows rows) {
    Sketch all;
    for (const std::uint32_t row : rows) all.add(sketches_[row], 1);
    Split best;
    const auto try_split = [&](std::uint32_t candidate) {
      const std::vector<float>& column = candidates_[candidate].column;
      const std::optional<float> threshold = random_threshold(column, rows);
      if (!threshold) return;
      // Each further term has to pay its way.
      constexpr std::array<float, 5> discount = {1, 1, 0.9F, 0.9F, 0.7F};
      const float gain =
          gain_of(column, *threshold, rows, all) * discount[candidates_[candidate].formula.size()];
      if (gain > best.gain) best = {candidate, *threshold, gain};
    };
    for (std::size_t i = 0; i < shape_.tries; ++i)
      try_split(tickets_[dice_.below(tickets_.size())]);
    // More thresholds for the winner sharpen the edges that hardware has.
    for (std::size_t i = 0; i < 8; ++i) try_split(best.candidate);
    return best;
  }

  std::uint32_t any_of(Rows rows) { return rows[dice_.below(rows.size())]; }

  /// A random point between the value of a row that the forest gets wrong and some other value.
  std::optional<float> random_threshold(const std::vector<float>& column, Rows rows) {
    std::uint32_t anchor = any_of(rows);
    for (int rival = 0; rival < 3; ++rival) {
      if (const std::uint32_t row = any_of(rows); errors_[row] > errors_[anchor]) anchor = row;
    }
    if (dice_.below(4) == 0) {
      if (const auto threshold = threshold_in_tail(column, rows, column[anchor])) return threshold;
    }
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (const auto threshold = between(column[anchor], column[any_of(rows)])) return threshold;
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
      const float value = column[any_of(rows)];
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
    for (const std::uint32_t row : rows) {
      high.add(sketches_[row], times[static_cast<std::size_t>(column[row] > threshold)]);
    }
    // The padding keeps an empty side from dividing by zero.
    const float scale = 1 / (high.rows() + 0.5F) + 1 / (all.rows() - high.rows() + 0.5F);
    high.add(all, -high.rows() / all.rows());
    return scale * high.squared_error();
  }

  const std::vector<Candidate>& candidates_;
  TreeShape shape_;
  Dice dice_;
  std::vector<std::uint32_t> tickets_;
  std::vector<Sketch> sketches_;  ///< By row.
  std::vector<float> errors_;     ///< By row.
  std::vector<std::uint32_t> spare_;
  Tree tree_;
  std::vector<double> gains_;
};

}  // namespace

std::vector<Tree> grow_trees(std::size_t count, const TreeShape& shape, const Residuals& residuals,
                             std::size_t choices, std::vector<Candidate>& candidates, Dice& dice) {
  // Each tree has dice of its own, so the number of cores changes nothing.
  const std::uint64_t seed = dice.below(1 << 30);
  std::vector<TreeGrower::Grown> grown(count);
  detail::parallel_for(count, [&](std::size_t i) {
    grown[i] = TreeGrower(candidates, shape, Dice(seed + i)).grow(residuals, choices);
  });

  for (Candidate& candidate : candidates) candidate.gain = 0;
  std::vector<Tree> trees;
  for (auto& [tree, gains] : grown) {
    for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i].gain += gains[i];
    trees.push_back(std::move(tree));
  }
  return trees;
}

}  // namespace preheat::heuristic
