#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

// The arithmetic of a model. src/heuristic/codegen.cpp writes the same steps into its headers.

namespace preheat::heuristic {

/// What trees compare with their thresholds: a product of up to four terms.
///
/// Term 0 is the number one. Each input of the model then has a term for each `Form`.
struct Product {
  enum class Form { plain, reciprocal, alignment };
  static constexpr std::size_t forms = 3;

  static std::uint16_t term(std::size_t input, Form form) {
    return static_cast<std::uint16_t>(1 + input * forms + static_cast<std::size_t>(form));
  }
  static std::size_t input_of(std::uint16_t term) { return (term - 1U) / forms; }
  static Form form_of(std::uint16_t term) { return static_cast<Form>((term - 1U) % forms); }

  /// The largest power of two that divides `x`. It is 0 for a fraction, and huge for 0.
  static double alignment(double x) {
    if (x == 0) return 0x1p62;
    if (!(std::abs(x) < 0x1p62)) return 0;
    const auto whole = static_cast<std::int64_t>(x);
    return static_cast<double>(whole) == x ? static_cast<double>(whole & -whole) : 0;
  }

  static std::vector<double> terms_of(std::span<const double> inputs) {
    std::vector<double> all(1 + inputs.size() * forms, 1);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      all[term(i, Form::plain)] = inputs[i];
      all[term(i, Form::reciprocal)] = inputs[i] == 0 ? 0x1p62 : 1 / inputs[i];
      all[term(i, Form::alignment)] = alignment(inputs[i]);
    }
    return all;
  }

  /// How many of the terms are not the number one. They come first.
  std::size_t size() const { return terms.size() - std::ranges::count(terms, 0); }

  float value(std::span<const double> all) const {
    return static_cast<float>((all[terms[0]] * all[terms[1]]) * (all[terms[2]] * all[terms[3]]));
  }

  friend auto operator<=>(const Product&, const Product&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & terms;
  }

  std::array<std::uint16_t, 4> terms{};
};

/// Trees whose leaves add up to a cost for each choice. The least cost is the best choice.
///
/// Costs are integers, so that no compiler or order of addition can change a decision.
struct Forest {
  /// A walk goes to `next`, or to the node after that if the product is above the threshold. A
  /// leaf leads to itself, so every walk can take the same number of steps, with no branch.
  struct Node {
    float threshold = std::numeric_limits<float>::infinity();
    std::uint32_t product = 0;
    std::uint32_t next = 0;
    std::uint32_t leaf = 0;  ///< Where a leaf's costs start in `leaves`.

    bool is_leaf() const { return threshold == std::numeric_limits<float>::infinity(); }
    std::uint32_t after(float value) const { return next + (value > threshold ? 1 : 0); }

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & threshold & product & next & leaf;
    }
  };

  /// Costs are added this many at a time, so `leaves` ends with as many spare zeros.
  static constexpr std::size_t block = 8;

  std::vector<std::int32_t> costs(std::span<const double> inputs) const {
    const std::vector<std::uint32_t> reached = walk(inputs);
    std::vector<std::int32_t> totals = base;
    for (std::size_t first = 0; first < totals.size(); first += block) {
      std::array<std::int32_t, block> sums{};
      for (const std::uint32_t node : reached) {
        const std::int16_t* leaf = &leaves[nodes[node].leaf + first];
        for (std::size_t i = 0; i < block; ++i) sums[i] += leaf[i];
      }
      for (std::size_t i = 0; i < std::min(block, totals.size() - first); ++i) {
        totals[first + i] += sums[i];
      }
    }
    return totals;
  }

  /// The leaf that the inputs reach in each tree. The trees advance together, so that the
  /// processor waits for their nodes all at once.
  std::vector<std::uint32_t> walk(std::span<const double> inputs) const {
    const std::vector<double> terms = Product::terms_of(inputs);
    std::vector<float> values(products.size());
    std::ranges::transform(products, values.begin(),
                           [&](const Product& product) { return product.value(terms); });
    std::vector<std::uint32_t> reached = roots;
    for (std::uint32_t step = 0; step < depth; ++step) {
      for (std::uint32_t& at : reached) at = nodes[at].after(values[nodes[at].product]);
    }
    return reached;
  }

  /// Whether `costs` stays within its arrays and its integers for this many inputs.
  bool is_sound(std::size_t inputs) const {
    const auto sound_product = [&](const Product& product) {
      return std::ranges::max(product.terms) <= inputs * Product::forms;
    };
    const auto sound_node = [&](const Node& node) {
      return !std::isnan(node.threshold) && node.product < products.size() &&
             node.next + std::size_t{node.is_leaf() ? 0U : 1U} < nodes.size() &&
             node.leaf + base.size() + block <= leaves.size();
    };
    const auto sound_root = [&](std::uint32_t root) { return root < nodes.size(); };
    const auto sound_base = [](std::int32_t cost) { return cost > -(1 << 30) && cost < 1 << 30; };
    return depth <= 64 && !roots.empty() && roots.size() < 1 << 14 && !base.empty() &&
           std::ranges::all_of(products, sound_product) && std::ranges::all_of(nodes, sound_node) &&
           std::ranges::all_of(roots, sound_root) && std::ranges::all_of(base, sound_base);
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & products & depth & roots & nodes & base & leaves;
  }

  std::vector<Product> products{};
  std::uint32_t depth = 0;
  std::vector<std::uint32_t> roots{};
  std::vector<Node> nodes{};
  std::vector<std::int32_t> base{};  ///< The cost of each choice before any tree has spoken.
  std::vector<std::int16_t> leaves{};
};

}  // namespace preheat::heuristic
