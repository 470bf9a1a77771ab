#include "dataset.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

namespace preheat::heuristic {
namespace {

std::vector<const Log::Case*> usable_cases(const Log& log) {
  std::vector<const Log::Case*> cases;
  for (const Log::Case& one : log.cases) {
    if (one.is_usable()) cases.push_back(&one);
  }
  if (cases.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "the log has no context whose best time is finite and above zero; collect some");
  }
  std::ranges::sort(cases, {}, &Log::Case::values);
  return cases;
}

/// Fills in the choices that the cases tried, sorted by name, and each row's outcomes.
void add_outcomes(const Log& log, const std::vector<const Log::Case*>& cases, Dataset& data) {
  std::vector<bool> tried(log.choices.size());
  for (const Log::Case* one : cases) {
    for (const Log::Trial& trial : one->trials) tried[trial.choice] = true;
  }
  std::map<std::string_view, std::size_t> by_name;
  for (std::size_t i = 0; i < tried.size(); ++i) {
    if (tried[i]) by_name.emplace(log.choices[i], i);
  }
  std::vector<std::uint32_t> renumbered(tried.size());
  for (const auto& [name, index] : by_name) {
    renumbered[index] = static_cast<std::uint32_t>(data.choices.size());
    data.choices.emplace_back(name);
  }

  for (const Log::Case* one : cases) {
    auto& outcomes = data.rows.emplace_back().outcomes;
    outcomes.reserve(one->trials.size());
    const double best = one->best();
    for (const Log::Trial& trial : one->trials) {
      outcomes.push_back({renumbered[trial.choice], static_cast<float>(trial.regret(best))});
    }
    std::ranges::sort(outcomes, {}, &Dataset::Outcome::choice);
  }
}

/// The choice with the least mean regret in these rows, and that regret.
std::pair<std::uint32_t, double> favourite(const Dataset& data,
                                           const std::vector<std::size_t>& rows) {
  std::map<std::uint32_t, std::pair<double, double>> sum_and_count;
  for (const std::size_t row : rows) {
    for (const auto& [choice, regret] : data.rows[row].outcomes) {
      auto& [sum, count] = sum_and_count[choice];
      sum += regret;
      ++count;
    }
  }
  std::pair<std::uint32_t, double> best{0, std::numeric_limits<double>::infinity()};
  for (const auto& [choice, totals] : sum_and_count) {
    const double mean = totals.first / totals.second;
    if (mean < best.second) best = {choice, mean};
  }
  return best;
}

using RowsByCategory = std::map<std::string, std::vector<std::size_t>>;

/// Numbers the categories from 1, so that those with the same favourite choice are neighbours,
/// and one threshold can part many of them from the rest.
std::map<std::string, std::uint32_t> number_categories(const Dataset& data,
                                                       const RowsByCategory& categories) {
  std::vector<std::pair<std::pair<std::uint32_t, double>, std::string_view>> order;
  for (const auto& [name, rows] : categories) order.emplace_back(favourite(data, rows), name);
  std::ranges::sort(order);
  std::map<std::string, std::uint32_t> codes;
  for (const auto& [taste, name] : order) codes.emplace(name, codes.size() + 1);
  return codes;
}

}  // namespace

Dataset::Dataset(const Log& log, const std::vector<DerivedFeature>& derived) {
  const std::vector<const Log::Case*> cases = usable_cases(log);
  add_outcomes(log, cases, *this);

  const Context first = log.context_of(*cases.front()).derive(derived);
  if (first.features().size() > limits::heuristic_features) {
    throw Error(ErrorCode::limit_exceeded, "there are {} features, and the limit is {}",
                first.features().size(), limits::heuristic_features);
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const Feature& feature : first.features()) {
    inputs.push_back({{feature.name, feature.categorical}, infinity, -infinity});
  }

  std::vector<std::vector<double>> values(rows.size(), std::vector<double>(inputs.size()));
  std::vector<RowsByCategory> categories(inputs.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    Context context = log.context_of(*cases[row]);
    context.derive(derived);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Feature& feature = context.features()[i];
      if (feature.categorical) categories[i][feature.text].push_back(row);
      values[row][i] = feature.number;
      inputs[i].least = std::min(inputs[i].least, feature.number);
      inputs[i].most = std::max(inputs[i].most, feature.number);
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].codes = number_categories(*this, categories[i]);
    for (const auto& [name, code] : inputs[i].codes) {
      for (const std::size_t row : categories[i][name]) values[row][i] = code;
    }
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row].terms = Formula::terms_of(values[row]);
  }
}

std::vector<float> Dataset::column(const Formula& formula) const {
  std::vector<float> values(rows.size());
  std::ranges::transform(rows, values.begin(),
                         [&](const Row& row) { return formula.value(row.terms); });
  return values;
}

}  // namespace preheat::heuristic
