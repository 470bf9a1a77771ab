#include "product_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <span>

#include <preheat/core/digest.hpp>

namespace preheat::heuristic {
namespace {

using Form = Product::Form;

/// Evolves products: small trees show which ones explain the most, and those get another factor.
class ProductSearch {
 public:
  explicit ProductSearch(const Dataset& data) : data_(data) {
    admit({});
    for (std::size_t i = 0; i < data.inputs.size(); ++i) {
      const bool is_new = admit({{Product::term(i, Form::plain)}});
      if (is_new && !data.inputs[i].column.categorical) numerical_.push_back(i);
    }
    for (const std::size_t i : numerical_) admit({{Product::term(i, Form::alignment)}});
    simple_ = candidates_.size();
  }

  std::vector<Candidate> run(const Residuals& residuals) && {
    for (int generation = 0; generation < generations; ++generation) {
      if (generation > 0) breed();
      compete(residuals);
      const auto bred = std::span(candidates_).subspan(simple_);
      std::ranges::stable_sort(bred, std::greater(), &Candidate::gain);
      candidates_.resize(simple_ + std::min(bred.size(), survivors));
    }
    return std::move(candidates_);
  }

 private:
  static constexpr int generations = 4;
  static constexpr std::size_t brood = 32;
  static constexpr std::size_t survivors = 16;

  /// Adds the product, unless it is constant or has the values of one that was tried.
  bool admit(const Product& product) {
    std::vector<float> column = data_.column(product);
    const bool varies = std::ranges::adjacent_find(column, std::not_equal_to()) != column.end();
    if (!varies && !candidates_.empty()) return false;
    const std::string_view bytes(reinterpret_cast<const char*>(column.data()),
                                 column.size() * sizeof(float));
    if (!seen_.insert(checksum_of(bytes)).second) return false;
    candidates_.push_back({product, std::move(column)});
    return true;
  }

  /// Multiplies or divides products by numerical inputs. Those with more gain are drawn more often.
  void breed() {
    std::vector<Product> parents;
    std::vector<double> odds;
    for (const Candidate& candidate : std::span(candidates_).subspan(1)) {
      const std::uint16_t term = candidate.product.terms.front();
      if (data_.inputs[Product::input_of(term)].column.categorical) continue;
      if (Product::form_of(term) == Form::alignment) continue;
      parents.push_back(candidate.product);
      odds.push_back((odds.empty() ? 0 : odds.back()) + std::sqrt(candidate.gain));
    }
    if (parents.empty()) return;
    // The inputs themselves are the first parents.
    const auto draw = [&](std::size_t among) {
      const auto last = odds.begin() + static_cast<std::ptrdiff_t>(among) - 1;
      return parents[std::lower_bound(odds.begin(), last, *last * dice_.fraction()) - odds.begin()];
    };

    const std::size_t wanted = candidates_.size() + brood;
    for (int attempt = 0; attempt < 200 && candidates_.size() < wanted; ++attempt) {
      Product child = draw(parents.size());
      const std::size_t input = Product::input_of(draw(numerical_.size()).terms.front());
      const bool divides = dice_.below(3) == 0;
      const auto term = Product::term(input, divides ? Form::reciprocal : Form::plain);
      const auto inverse = Product::term(input, divides ? Form::plain : Form::reciprocal);
      if (child.terms.back() != 0 || std::ranges::count(child.terms, inverse) != 0) continue;
      // A power of one input orders the rows as the input does.
      if (child == Product{{term}}) continue;
      child.terms.back() = term;
      std::ranges::sort(child.terms, {}, [](std::uint16_t t) { return std::pair(t == 0, t); });
      if (tried_.insert(child).second) admit(child);
    }
  }

  /// Sets each candidate's gain to what it earns in a small forest, where all get equal chances.
  void compete(const Residuals& residuals) {
    for (Candidate& candidate : candidates_) candidate.gain = 0;
    const TreeShape shape{.depth = 8, .tries = 32, .rows = 2048};
    grow_trees(12, shape, residuals, data_.choices.size(), candidates_, dice_);
  }

  const Dataset& data_;
  Dice dice_{1};
  std::vector<std::size_t> numerical_;  ///< The inputs that may be factors.
  std::vector<Candidate> candidates_;
  std::size_t simple_ = 0;  ///< How many candidates, at the front, have one term and always stay.
  std::set<Product> tried_;
  std::set<Checksum> seen_;
};

}  // namespace

std::vector<Candidate> find_products(const Dataset& data, const Residuals& residuals) {
  return ProductSearch(data).run(residuals);
}

}  // namespace preheat::heuristic
