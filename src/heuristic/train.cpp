#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <preheat/detail/core/parallel.hpp>
#include <preheat/heuristic/train.hpp>

#include "formula_search.hpp"

namespace preheat::heuristic {
namespace {

// These were chosen by cross-validation. A decision's time grows with trees times depth.
constexpr std::size_t boosting_rounds = 8;
constexpr TreeShape tree_shape{.depth = 9, .tries = 20, .rows = 1 << 16};
constexpr float learning_rate = 0.55F;

/// A leaf holds a cost for each choice, so many choices get fewer trees. That keeps the model's
/// size and a decision's time in bounds, for a little more regret.
std::size_t trees_per_round(std::size_t choices) { return choices <= 32 ? 8 : 4; }

/// So many rows that their columns stay in a core's cache while each tree reads them.
constexpr std::size_t rows_at_a_time = 1024;

/// What 1 stands for in a forest's integer costs.
constexpr float cost_unit = 0x1p-19F;

/// What the forest learns: the regret, compressed where it is large. It matters which of two
/// good choices is better, and hardly which of two bad ones.
float cost_of(float regret) {
  constexpr float knee = 0.15F;
  return knee * std::log1p(regret / knee);
}

/// How much an error matters for a choice that is this far behind the best.
float weight_of(float gap) {
  constexpr float close = 0.15F;
  return 1 / (1 + (gap / close) * (gap / close));
}

/// A tree with its costs, and the leaf that each row reaches.
struct FittedTree {
  Tree nodes{};
  std::vector<std::uint32_t> reached{};
  std::vector<std::int16_t> leaves{};
};

/// Gradient boosting, where each round adds the mean of a few randomised trees.
class Booster {
 public:
  explicit Booster(const Dataset& data) : data_(data), choices_(data.choices.size()) {
    start_from_means();
  }

  /// Adds the formulas that explain what the forest so far does not.
  void add_formulas() {
    // Columns are most of the memory, so these make way for those of the search.
    for (Candidate& known : candidates_) known = {known.formula};
    for (Candidate& found : find_formulas(data_, residuals_, dice_)) {
      const auto known = std::ranges::find(candidates_, found.formula, &Candidate::formula);
      (known == candidates_.end() ? candidates_.emplace_back() : *known) = std::move(found);
    }
    for (Candidate& known : candidates_) {
      if (known.column.empty()) known.column = data_.column(known.formula);
    }
    importance_.resize(candidates_.size());
  }

  void add_round() {
    std::vector<Tree> grown =
        grow_trees(trees_per_round(choices_), tree_shape, data_, residuals_, candidates_, dice_);
    for (std::size_t i = 0; i < candidates_.size(); ++i) importance_[i] += candidates_[i].gain;

    std::vector<FittedTree> trees;
    trees.reserve(grown.size());
    for (Tree& nodes : grown) {
      trees.push_back({std::move(nodes), std::vector<std::uint32_t>(data_.rows())});
    }
    for_each_run(data_.rows(), rows_at_a_time, [&](std::size_t first, std::size_t end) {
      for (FittedTree& tree : trees) walk(tree, first, end);
    });
    detail::parallel_for(trees.size(), [&](std::size_t i) {
      trees[i].leaves = fill_leaves(trees[i].nodes, sum_by_node(trees[i].nodes, trees[i].reached));
    });
    for_each_run(data_.rows(), rows_at_a_time, [&](std::size_t first, std::size_t end) {
      for (std::size_t row = first; row < end; ++row) update_row(row, trees);
    });
    for (const FittedTree& tree : trees) append(tree);
  }

  void move_into(Model::Data& model) && {
    const double total = std::accumulate(importance_.begin(), importance_.end(), 0.0);
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      forest_.formulas.push_back(candidates_[i].formula);
      model.importance.push_back(total > 0 ? static_cast<float>(importance_[i] / total) : 0);
    }
    forest_.depth = tree_shape.depth;
    forest_.leaves.resize(forest_.leaves.size() + Forest::block);
    model.forest = std::move(forest_);
  }

 private:
  struct Estimate {
    float truth = 0;
    float guess = 0;
  };

  struct Sum {
    float error = 0;
    float weight = 0;
  };

  void start_from_means() {
    std::vector<double> sums(choices_);
    std::vector<double> counts(choices_);
    estimates_.reserve(data_.outcomes.size());
    for (const auto& [choice, regret] : data_.outcomes) {
      sums[choice] += estimates_.emplace_back(Estimate{cost_of(regret)}).truth;
      ++counts[choice];
    }
    for (std::size_t choice = 0; choice < choices_; ++choice) {
      forest_.base.push_back(static_cast<std::int32_t>(sums[choice] / counts[choice] / cost_unit));
    }
    residuals_.reserve(estimates_.size());
    for (std::size_t i = 0; i < estimates_.size(); ++i) {
      const std::uint32_t choice = data_.outcomes[i].choice;
      auto& [truth, guess] = estimates_[i];
      guess = static_cast<float>(forest_.base[choice]) * cost_unit;
      residuals_.push_back({choice, truth - guess, 1});
    }
  }

  /// Finds the leaf that each of these rows reaches.
  void walk(FittedTree& tree, std::size_t first, std::size_t end) const {
    for (std::uint32_t step = 0; step < tree_shape.depth; ++step) {
      for (std::size_t row = first; row < end; ++row) {
        const Forest::Node& node = tree.nodes[tree.reached[row]];
        tree.reached[row] = node.after(candidates_[node.formula].column[row]);
      }
    }
  }

  /// The residuals of the rows under each node, by node and then by choice.
  std::vector<Sum> sum_by_node(const Tree& nodes, const std::vector<std::uint32_t>& reached) const {
    std::vector<Sum> sums(nodes.size() * choices_);
    for (std::size_t row = 0; row < reached.size(); ++row) {
      for (const Residual& residual : data_.in_row(row, residuals_)) {
        Sum& sum = sums[reached[row] * choices_ + residual.choice];
        sum = {sum.error + residual.weighted_error, sum.weight + residual.weight};
      }
    }
    for (std::size_t node = nodes.size(); node-- > 0;) {
      if (nodes[node].is_leaf()) continue;
      for (std::size_t choice = 0; choice < choices_; ++choice) {
        const Sum& low = sums[nodes[node].next * choices_ + choice];
        const Sum& high = sums[(nodes[node].next + 1) * choices_ + choice];
        sums[node * choices_ + choice] = {low.error + high.error, low.weight + high.weight};
      }
    }
    return sums;
  }

  /// Each node's mean is pulled toward its parent's, which is used for choices that it never saw.
  std::vector<std::int16_t> fill_leaves(Tree& nodes, const std::vector<Sum>& sums) const {
    constexpr float parent_weight = 2;
    const float scale = learning_rate / static_cast<float>(trees_per_round(choices_)) / cost_unit;
    constexpr float most = std::numeric_limits<std::int16_t>::max();
    std::vector<float> of_parent(sums.size());
    std::vector<std::int16_t> leaves;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (nodes[node].is_leaf()) nodes[node].leaf = static_cast<std::uint32_t>(leaves.size());
      for (std::size_t choice = 0; choice < choices_; ++choice) {
        const std::size_t at = node * choices_ + choice;
        const float mean =
            (sums[at].error + parent_weight * of_parent[at]) / (sums[at].weight + parent_weight);
        if (nodes[node].is_leaf()) {
          leaves.push_back(static_cast<std::int16_t>(std::clamp(mean * scale, -most, most)));
        } else {
          const std::size_t low = nodes[node].next * choices_ + choice;
          of_parent[low] = of_parent[low + choices_] = mean;
        }
      }
    }
    return leaves;
  }

  /// Adds the trees to the row's guesses. From here on a choice weighs much only if it is close
  /// to the best, in truth or in the forest's opinion: those are the errors that cause regret.
  void update_row(std::size_t row, const std::vector<FittedTree>& trees) {
    const std::span<Estimate> estimates = data_.in_row(row, estimates_);
    const std::span<Residual> residuals = data_.in_row(row, residuals_);
    for (const FittedTree& tree : trees) {
      const std::int16_t* leaf = &tree.leaves[tree.nodes[tree.reached[row]].leaf];
      for (std::size_t i = 0; i < estimates.size(); ++i) {
        estimates[i].guess += static_cast<float>(leaf[residuals[i].choice]) * cost_unit;
      }
    }
    const float best_guess = std::ranges::min(estimates, {}, &Estimate::guess).guess;
    for (std::size_t i = 0; i < estimates.size(); ++i) {
      const auto [truth, guess] = estimates[i];
      residuals[i].weight = weight_of(std::min(truth, guess - best_guess));
      residuals[i].weighted_error = residuals[i].weight * (truth - guess);
    }
  }

  void append(const FittedTree& tree) {
    forest_.roots.push_back(static_cast<std::uint32_t>(forest_.nodes.size()));
    for (Forest::Node node : tree.nodes) {
      node.next += forest_.roots.back();
      if (node.is_leaf()) node.leaf += static_cast<std::uint32_t>(forest_.leaves.size());
      forest_.nodes.push_back(node);
    }
    forest_.leaves.insert(forest_.leaves.end(), tree.leaves.begin(), tree.leaves.end());
  }

  const Dataset& data_;
  std::size_t choices_;
  Dice dice_{1};
  std::vector<Estimate> estimates_;  ///< One for each outcome.
  Residuals residuals_;
  std::vector<Candidate> candidates_;
  std::vector<double> importance_;
  Forest forest_;
};

}  // namespace

Model train(const Dataset& data, const Progress& progress) {
  Booster booster(data);
  for (std::size_t round = 1; round <= boosting_rounds; ++round) {
    // Finer effects show only once the first rounds have taken away the gross ones.
    if (round == 1 || round == 3) booster.add_formulas();
    booster.add_round();
    if (progress) progress(round, boosting_rounds);
  }
  Model::Data model{data.metadata, data.rows(), data.inputs, data.choices};
  std::move(booster).move_into(model);
  return Model(std::move(model));
}

Model train(const Log& log, const TrainOptions& options) {
  return train(Dataset(log, usable_cases(log), options.derived), options.progress);
}

}  // namespace preheat::heuristic
