#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include <preheat/heuristic/formula.hpp>

// The arithmetic of a model. src/heuristic/codegen.cpp writes the same steps into its headers.

namespace preheat::heuristic {

/// Trees whose leaves add up to a cost for each choice. The least cost is the best choice.
///
/// Costs are integers, so that no compiler or order of addition can change a decision.
struct Forest {
  /// A walk goes to `next`, or to the node after that if the formula is above the threshold. A
  /// leaf leads to itself, so every walk can take the same number of steps, with no branch.
  struct Node {
    float threshold = std::numeric_limits<float>::infinity();
    std::uint32_t formula = 0;
    std::uint32_t next = 0;
    std::uint32_t leaf = 0;  ///< Where a leaf's costs start in `leaves`.

    bool is_leaf() const { return threshold == std::numeric_limits<float>::infinity(); }
    std::uint32_t after(float value) const { return next + (value > threshold ? 1 : 0); }

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & threshold & formula & next & leaf;
    }
  };

  /// Costs are added this many at a time, so `leaves` ends with as many spare zeros.
  static constexpr std::size_t block = 8;

  /// The cost of a choice that the forest does not have, which is above every other.
  static constexpr std::int32_t unknown = std::numeric_limits<std::int32_t>::max();

  /// The cost of each of these choices.
  std::vector<std::int32_t> costs(std::span<const double> inputs,
                                  std::span<const std::size_t> choices) const {
    const std::vector<std::uint32_t> reached = walk(inputs);
    std::vector<std::int32_t> totals(choices.size(), unknown);
    std::vector<std::optional<Sums>> blocks(base.size() / block + 1);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (choices[i] >= base.size()) continue;
      std::optional<Sums>& sums = blocks[choices[i] / block];
      if (!sums) sums = add_block(reached, choices[i] / block * block);
      totals[i] = base[choices[i]] + (*sums)[choices[i] % block];
    }
    return totals;
  }

  /// Whether `costs` stays within its arrays and its integers for this many inputs.
  bool is_sound(std::size_t inputs) const {
    const auto sound_formula = [&](const Formula& formula) {
      return std::ranges::max(formula.terms) <= inputs * Formula::forms &&
             formula.join <= Formula::Join::least;
    };
    const auto sound_node = [&](const Node& node) {
      return !std::isnan(node.threshold) && node.formula < formulas.size() &&
             node.next + std::size_t{node.is_leaf() ? 0U : 1U} < nodes.size() &&
             node.leaf + base.size() + block <= leaves.size();
    };
    const auto sound_root = [&](std::uint32_t root) { return root < nodes.size(); };
    const auto sound_base = [](std::int32_t cost) { return cost > -(1 << 30) && cost < 1 << 30; };
    return depth <= 64 && !roots.empty() && roots.size() < 1 << 14 && !base.empty() &&
           std::ranges::all_of(formulas, sound_formula) && std::ranges::all_of(nodes, sound_node) &&
           std::ranges::all_of(roots, sound_root) && std::ranges::all_of(base, sound_base);
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & formulas & depth & roots & nodes & base & leaves;
  }

  std::vector<Formula> formulas{};
  std::uint32_t depth = 0;
  std::vector<std::uint32_t> roots{};
  std::vector<Node> nodes{};
  std::vector<std::int32_t> base{};  ///< The cost of each choice before any tree has spoken.
  std::vector<std::int16_t> leaves{};

 private:
  using Sums = std::array<std::int32_t, block>;

  /// Where in `leaves` the inputs lead in each tree. The trees advance together, so that the
  /// processor waits for their nodes all at once.
  std::vector<std::uint32_t> walk(std::span<const double> inputs) const {
    const std::vector<double> terms = Formula::terms_of(inputs);
    std::vector<float> values(formulas.size());
    std::ranges::transform(formulas, values.begin(),
                           [&](const Formula& formula) { return formula.value(terms); });
    std::vector<std::uint32_t> reached = roots;
    for (std::uint32_t step = 0; step < depth; ++step) {
      for (std::uint32_t& at : reached) at = nodes[at].after(values[nodes[at].formula]);
    }
    for (std::uint32_t& at : reached) {
      at = nodes[at].leaf;
      __builtin_prefetch(&leaves[at]);
      __builtin_prefetch(&leaves[at + base.size() / 2]);
      __builtin_prefetch(&leaves[at + base.size()]);
    }
    return reached;
  }

  Sums add_block(const std::vector<std::uint32_t>& reached, std::size_t first) const {
    Sums sums{};
    for (const std::uint32_t leaf : reached) {
      for (std::size_t i = 0; i < block; ++i) sums[i] += leaves[leaf + first + i];
    }
    return sums;
  }
};

}  // namespace preheat::heuristic
