#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace preheat::heuristic {

/// What trees compare with their thresholds: an input, or a feature that the trainer derived.
///
/// It joins up to four terms. Term 0 is the number one, and fills the places that are not used.
/// Each input of the model then has a term for each `Form`.
struct Formula {
  enum class Form { plain, reciprocal, alignment };
  static constexpr std::size_t forms = 3;

  enum class Join : std::uint8_t {
    product,  ///< As in `m * n / k`.
    sum,      ///< As in `1/m + 1/n + 1/k`, which is a matmul's memory traffic for each operation.
    least,    ///< As in the alignment that `k` and `n` have in common.
  };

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

  static double in_form(double x, Form form) {
    if (form == Form::reciprocal) return x == 0 ? 0x1p62 : 1 / x;
    return form == Form::plain ? x : alignment(x);
  }

  static std::vector<double> terms_of(std::span<const double> inputs) {
    std::vector<double> all(1 + inputs.size() * forms, 1);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      all[term(i, Form::plain)] = inputs[i];
      all[term(i, Form::reciprocal)] = in_form(inputs[i], Form::reciprocal);
      all[term(i, Form::alignment)] = in_form(inputs[i], Form::alignment);
    }
    return all;
  }

  /// How many places are used. They come first.
  std::size_t size() const { return terms.size() - std::ranges::count(terms, 0); }

  /// `all` is what `terms_of` gave.
  float value(std::span<const double> all) const {
    double result = all[terms[0]];
    if (join == Join::product) {
      return static_cast<float>((result * all[terms[1]]) * (all[terms[2]] * all[terms[3]]));
    }
    for (std::size_t i = 1; i < terms.size() && terms[i] != 0; ++i) {
      result = join == Join::sum ? result + all[terms[i]] : std::min(result, all[terms[i]]);
    }
    return static_cast<float>(result);
  }

  friend auto operator<=>(const Formula&, const Formula&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & terms & join;
  }

  std::array<std::uint16_t, 4> terms{};
  Join join = Join::product;
};

}  // namespace preheat::heuristic
