#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/fmt.hpp>
#include <preheat/detail/core/text.hpp>
#include <preheat/heuristic/metadata.hpp>

namespace preheat::heuristic {

/// A number as Python's `str` spells it, which is how logs hold it: `True`, `3`, `1.0`, `1e-05`.
template <class Number>
  requires std::is_arithmetic_v<Number>
std::string python_spelling(Number number) {
  if constexpr (std::same_as<Number, bool>) {
    return number ? "True" : "False";
  } else if constexpr (std::integral<Number>) {
    return std::to_string(number);
  } else {
    if (std::isnan(number)) return "nan";
    std::string text = fmt::format("{}", static_cast<double>(number));
    if (text.find_first_of(".ei") == std::string::npos) text += ".0";
    return text;
  }
}

/// One fact about the problem at hand.
struct Feature {
  std::string name{};
  bool categorical = false;
  std::string text{};  ///< The value as a log holds it.
  double number = 0;   ///< The value of a numerical feature.
};

class Context;

/// A feature that is computed from the others. It is categorical if `compute` returns a string or
/// a bool, and numerical if it returns any other number.
class DerivedFeature {
 public:
  template <std::invocable<const Context&> Compute>
  DerivedFeature(std::string name, Compute compute);

  void add_to(Context& context) const { add_to_(context); }

 private:
  std::function<void(Context&)> add_to_;
};

/// The features of one problem, in the order in which they were added. No two share a name.
class Context {
 public:
  /// Makes room for this many features.
  void reserve(std::size_t count) { features_.reserve(count); }

  /// Adds a numerical feature, such as a size.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Context& add(std::string name, Number value) {
    return add({std::move(name), false, python_spelling(value), static_cast<double>(value)});
  }

  /// Adds a categorical feature, whose values have no order, such as a data type.
  template <class Value>
  Context& add_category(std::string name, const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return add({std::move(name), true, python_spelling(value)});
    } else {
      return add({std::move(name), true, std::string(value)});
    }
  }

  Context& add(Feature feature) {
    if (find(feature.name)) {
      throw Error(ErrorCode::invalid_argument, "the context already has a feature named {}",
                  detail::quote(feature.name));
    }
    features_.push_back(std::move(feature));
    return *this;
  }

  /// Computes and adds each in turn, so that one may read those before it.
  Context& derive(const std::vector<DerivedFeature>& derived) {
    for (const DerivedFeature& feature : derived) feature.add_to(*this);
    return *this;
  }

  /// These throw an `Error` if there is no such feature of that kind.
  double number(std::string_view name) const { return get(name, false).number; }
  const std::string& category(std::string_view name) const { return get(name, true).text; }

  /// Null if there is no such feature.
  const Feature* find(std::string_view name) const {
    const auto found = std::ranges::find(features_, name, &Feature::name);
    return found == features_.end() ? nullptr : &*found;
  }

  const std::vector<Feature>& features() const noexcept { return features_; }

  std::vector<Column> columns() const {
    std::vector<Column> all;
    all.reserve(features_.size());
    for (const Feature& feature : features_) all.push_back({feature.name, feature.categorical});
    return all;
  }

 private:
  const Feature& get(std::string_view name, bool categorical) const {
    const Feature* feature = find(name);
    if (feature && feature->categorical == categorical) return *feature;
    throw Error(ErrorCode::invalid_argument, "the context has no {} feature named {}",
                categorical ? "categorical" : "numerical", detail::quote(name));
  }

  std::vector<Feature> features_;
};

template <std::invocable<const Context&> Compute>
DerivedFeature::DerivedFeature(std::string name, Compute compute)
    : add_to_([name = std::move(name), compute = std::move(compute)](Context& context) {
        auto value = compute(std::as_const(context));
        using Value = decltype(value);
        if constexpr (std::is_arithmetic_v<Value> && !std::same_as<Value, bool>) {
          context.add(name, value);
        } else {
          context.add_category(name, value);
        }
      }) {}

}  // namespace preheat::heuristic
