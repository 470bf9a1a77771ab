#include "formula_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <span>

#include <preheat/core/digest.hpp>

namespace preheat::heuristic {
namespace {

using Join = Formula::Join;

/// Evolves formulas: small trees show which ones explain the most, and those get another term.
class FormulaSearch {
 public:
  FormulaSearch(const Dataset& data, Dice& dice) : data_(data), dice_(dice) {
    admit({});
    for (std::size_t i = 0; i < data.inputs.size(); ++i) {
      const bool is_new = admit({{Formula::term(i, Formula::Form::plain)}});
      if (is_new && !data.inputs[i].column.categorical) numerical_.push_back(i);
    }
    for (const std::size_t i : numerical_) admit({{Formula::term(i, Formula::Form::alignment)}});
    simple_ = candidates_.size();
  }

  std::vector<Candidate> run(const Residuals& residuals) && {
    for (int generation = 0; generation < generations; ++generation) {
      if (generation > 0) breed();
      compete(residuals);
      const auto bred = std::span(candidates_).subspan(simple_);
      std::ranges::sort(bred, {}, [](const Candidate& c) { return std::pair(-c.gain, c.formula); });
      candidates_.resize(simple_ + std::min(bred.size(), survivors));
    }
    return std::move(candidates_);
  }

 private:
  static constexpr int generations = 3;
  static constexpr std::size_t brood = 32;
  static constexpr std::size_t survivors = 16;

  /// Adds the formula, unless it is constant or has the values of one that was tried.
  bool admit(const Formula& formula) {
    std::vector<float> column = data_.column(formula);
    const bool varies = std::ranges::adjacent_find(column, std::not_equal_to()) != column.end();
    if (!varies && !candidates_.empty()) return false;
    const std::string_view bytes(reinterpret_cast<const char*>(column.data()),
                                 column.size() * sizeof(float));
    if (!seen_.insert(checksum_of(bytes)).second) return false;
    candidates_.push_back({formula, std::move(column)});
    return true;
  }

  /// Extends formulas by numerical inputs. Of both, those with more gain are drawn more often.
  void breed() {
    std::vector<Formula> parents;
    std::vector<double> odds;
    for (const Candidate& candidate : std::span(candidates_).subspan(1)) {
      const std::size_t input = Formula::input_of(candidate.formula.terms.front());
      if (data_.inputs[input].column.categorical) continue;
      parents.push_back(candidate.formula);
      odds.push_back((odds.empty() ? 0 : odds.back()) + std::sqrt(candidate.gain));
    }
    if (parents.empty()) return;
    const auto draw = [&](std::size_t among) {
      const auto last = odds.begin() + static_cast<std::ptrdiff_t>(among) - 1;
      return parents[std::lower_bound(odds.begin(), last, *last * dice_.fraction()) - odds.begin()];
    };

    const std::size_t wanted = candidates_.size() + brood;
    for (int attempt = 0; attempt < 200 && candidates_.size() < wanted; ++attempt) {
      const Formula parent = draw(parents.size());
      // The inputs themselves are the first parents.
      const std::size_t input = Formula::input_of(draw(numerical_.size()).terms.front());
      const std::optional<Formula> child = extend(parent, input);
      if (child && tried_.insert(*child).second) admit(*child);
    }
  }

  /// The formula with a term of this input; nothing if that would be of no use.
  std::optional<Formula> extend(Formula formula, std::size_t input) {
    const std::uint16_t first = formula.terms.front();
    const auto has_input = [&](std::uint16_t term) {
      return term != 0 && Formula::input_of(term) == input;
    };
    const bool repeats = std::ranges::any_of(formula.terms, has_input);
    if (formula.terms.back() != 0 || (repeats && formula.size() == 1)) return std::nullopt;

    if (Formula::form_of(first) == Formula::Form::alignment) {
      formula.join = Join::least;
    } else if (formula.size() == 1 && dice_.below(5) < 2) {
      formula = {{Formula::term(Formula::input_of(first), Formula::Form::reciprocal)}, Join::sum};
    }
    Formula::Form form = Formula::form_of(formula.terms.front());
    if (formula.join == Join::product)
      form = dice_.below(3) == 0 ? Formula::Form::reciprocal : Formula::Form::plain;
    const std::uint16_t term = Formula::term(input, form);
    // Only a product gains from an input twice, and not if the two cancel.
    const bool is_power =
        formula.join == Join::product && std::ranges::count(formula.terms, term) != 0;
    if (repeats && !is_power) return std::nullopt;

    formula.terms.back() = term;
    std::ranges::sort(formula.terms, {}, [](std::uint16_t t) { return std::pair(t == 0, t); });
    return formula;
  }

  /// Sets each candidate's gain to the error that it removes in a small forest that tries all
  /// equally.
  void compete(const Residuals& residuals) {
    for (Candidate& candidate : candidates_) candidate.gain = 0;
    const TreeShape shape{.depth = 6, .tries = 32, .rows = 8192};
    grow_trees(12, shape, data_, residuals, candidates_, dice_);
  }

  const Dataset& data_;
  Dice& dice_;
  std::vector<std::size_t> numerical_;  ///< The inputs that may be terms.
  std::vector<Candidate> candidates_;
  std::size_t simple_ = 0;  ///< How many candidates, at the front, have one term and always stay.
  std::set<Formula> tried_;
  std::set<Checksum> seen_;
};

}  // namespace

std::vector<Candidate> find_formulas(const Dataset& data, const Residuals& residuals, Dice& dice) {
  return FormulaSearch(data, dice).run(residuals);
}

}  // namespace preheat::heuristic
