#include "dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include <preheat/detail/core/parallel.hpp>

namespace preheat::heuristic {
namespace {

/// Sorts by the values' text. Their first bytes, held beside them, settle most comparisons.
void sort_cases(Cases& cases) {
  using Prefix = std::array<std::uint64_t, 2>;
  std::vector<std::pair<Prefix, const Log::Case*>> keyed(cases.size());
  std::ranges::transform(cases, keyed.begin(), [](const Log::Case* one) {
    Prefix prefix{};
    for (std::size_t i = 0; i < std::min(sizeof prefix, one->values.size()); ++i) {
      prefix[i / 8] |= std::uint64_t{static_cast<unsigned char>(one->values[i])}
                       << (56 - i % 8 * 8);
    }
    return std::pair(prefix, one);
  });
  std::ranges::sort(keyed, [](const auto& a, const auto& b) {
    const auto order = a.first <=> b.first;
    return std::is_eq(order) ? a.second->values < b.second->values : std::is_lt(order);
  });
  for (std::size_t i = 0; i < cases.size(); ++i) cases[i] = keyed[i].second;
}

/// Fills in the choices that the cases tried, sorted by name, and each row's outcomes.
void add_outcomes(const Log& log, const Cases& cases, Dataset& data) {
  std::vector<bool> tried(log.choices.size());
  data.starts = {0};
  for (const Log::Case* one : cases) {
    for (const Log::Trial& trial : one->trials) tried[trial.choice] = true;
    data.starts.push_back(data.starts.back() + one->trials.size());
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

  data.outcomes.resize(data.starts.back());
  for_each_run(cases.size(), 2048, [&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      const auto outcomes = data.in_row(row, data.outcomes);
      const double best = cases[row]->best();
      std::ranges::transform(cases[row]->trials, outcomes.begin(), [&](const Log::Trial& trial) {
        return Dataset::Outcome{renumbered[trial.choice], static_cast<float>(trial.regret(best))};
      });
      std::ranges::sort(outcomes, {}, &Dataset::Outcome::choice);
    }
  });
}

/// The choice with the least mean regret in these rows, and that regret.
std::pair<std::uint32_t, double> favourite(const Dataset& data,
                                           const std::vector<std::size_t>& rows) {
  std::map<std::uint32_t, std::pair<double, double>> sum_and_count;
  for (const std::size_t row : rows) {
    for (const auto& [choice, regret] : data.in_row(row, data.outcomes)) {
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

void code_categories(Dataset& data, std::size_t input, const RowsByCategory& categories) {
  data.inputs[input].codes = number_categories(data, categories);
  for (const auto& [name, code] : data.inputs[input].codes) {
    for (const std::size_t row : categories.at(name)) data.values[input][row] = code;
  }
}

/// An infinity is noted by itself, since as an end of the range it would put every number within
/// it.
void note_range(Model::Input& input, const std::vector<double>& values) {
  input.least = std::numeric_limits<double>::infinity();
  input.most = -input.least;
  for (const double value : values) {
    if (std::isinf(value)) input.codes.try_emplace(python_spelling(value));
    if (!std::isfinite(value)) continue;
    input.least = std::min(input.least, value);
    input.most = std::max(input.most, value);
  }
}

/// Fills in each input, and its value in each row.
void add_values(const Log& log, const Cases& cases, const std::vector<DerivedFeature>& derived,
                Dataset& data) {
  const std::vector<Column> columns = log.context_of(*cases.front()).derive(derived).columns();
  if (columns.size() > limits::heuristic_features) {
    throw Error(ErrorCode::limit_exceeded, "there are {} features, and the limit is {}",
                columns.size(), limits::heuristic_features);
  }
  for (const Column& column : columns) {
    data.inputs.push_back({column});
    data.values.emplace_back(cases.size());
  }

  const std::size_t stride = context_stride(cases.size(), derived);
  std::vector by_run(cases.size() / stride + 1, std::vector<RowsByCategory>(columns.size()));
  for_each_run(cases.size(), stride, [&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      Context context = log.context_of(*cases[row]);
      context.derive(derived);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const Feature& feature = context.features()[i];
        if (feature.categorical) by_run[first / stride][i][feature.text].push_back(row);
        data.values[i][row] = feature.number;
      }
    }
  });

  detail::parallel_for(columns.size(), [&](std::size_t i) {
    RowsByCategory categories;
    for (const auto& run : by_run) {
      for (const auto& [name, rows] : run[i]) {
        std::vector<std::size_t>& all = categories[name];
        all.insert(all.end(), rows.begin(), rows.end());
      }
    }
    columns[i].categorical ? code_categories(data, i, categories)
                           : note_range(data.inputs[i], data.values[i]);
  });
}

}  // namespace

Cases usable_cases(const Log& log) {
  Cases cases;
  for (const Log::Case& one : log.cases) {
    if (one.is_usable()) cases.push_back(&one);
  }
  return cases;
}

void for_each_run(std::size_t rows, std::size_t stride,
                  const std::function<void(std::size_t first, std::size_t end)>& work) {
  detail::parallel_for((rows + stride - 1) / stride, [&](std::size_t run) {
    work(run * stride, std::min(rows, (run + 1) * stride));
  });
}

std::size_t context_stride(std::size_t rows, const std::vector<DerivedFeature>& derived) {
  return derived.empty() ? 1024 : rows;
}

Dataset::Dataset(const Log& log, Cases cases, const std::vector<DerivedFeature>& derived)
    : metadata(log.metadata) {
  if (cases.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "the log has no context whose best time is finite and above zero; collect some");
  }
  if (log.choices.size() > limits::heuristic_choices) {
    throw Error(ErrorCode::limit_exceeded, "there are {} choices, and the limit is {}",
                log.choices.size(), limits::heuristic_choices);
  }
  sort_cases(cases);
  add_outcomes(log, cases, *this);
  add_values(log, cases, derived, *this);
}

std::vector<float> Dataset::column(const Formula& formula) const {
  // The same formula over a table of only its own terms, so that no other is computed.
  const std::size_t size = formula.size();
  Formula compact = formula;
  for (std::size_t i = 0; i < size; ++i) compact.terms[i] = static_cast<std::uint16_t>(i + 1);

  std::vector<float> column(rows());
  for_each_run(rows(), 1 << 14, [&](std::size_t first, std::size_t end) {
    std::array<double, 5> terms{1};
    for (std::size_t row = first; row < end; ++row) {
      for (std::size_t i = 0; i < size; ++i) {
        const std::uint16_t term = formula.terms[i];
        terms[i + 1] =
            Formula::in_form(values[Formula::input_of(term)][row], Formula::form_of(term));
      }
      column[row] = compact.value(terms);
    }
  });
  return column;
}

}  // namespace preheat::heuristic
