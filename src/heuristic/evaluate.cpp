#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <preheat/core/digest.hpp>
#include <preheat/heuristic/evaluate.hpp>

#include "dataset.hpp"

namespace preheat::heuristic {
namespace {

/// Adds up the regret of answers for the contexts of one log.
class Scorecard {
 public:
  Scorecard(const Log& log, const Cases& usable, const EvaluateOptions& options)
      : log_(log), options_(options), saving_(log.choices.size()) {
    if (options.k == 0) throw Error(ErrorCode::invalid_argument, "k must be at least 1");
    if (usable.empty()) {
      throw Error(ErrorCode::invalid_argument, "the log has no context with a time to compare");
    }
    const double of_failure = Log::Trial{0, std::numeric_limits<double>::infinity()}.regret(1);
    for (const Log::Case* one : usable) {
      const double best = one->best();
      for (const Log::Trial& trial : one->trials) {
        saving_[trial.choice] += of_failure - trial.regret(best);
      }
    }
  }

  void add(const Model& model, const Cases& cases) {
    std::vector<Score> scores(cases.size());
    for_each_run(cases.size(), context_stride(cases.size(), options_.derived),
                 [&](std::size_t first, std::size_t end) {
                   for (std::size_t i = first; i < end; ++i) scores[i] = score(model, *cases[i]);
                 });
    for (const Score& one : scores) {
      ++sums_.contexts;
      if (one.unsure) ++sums_.unsure;
      sums_.top_1 += one.top_1;
      sums_.top_k += one.top_k;
      sums_.worst = std::max(sums_.worst, one.top_1);
      sums_.single_choice_regret += one.single_choice;
    }
  }

  Evaluation result() const {
    const auto mean = [&](double sum) {
      return std::expm1(sum / static_cast<double>(sums_.contexts));
    };
    return {.contexts = sums_.contexts,
            .unsure = sums_.unsure,
            .top_1 = mean(sums_.top_1),
            .top_k = mean(sums_.top_k),
            .worst = std::expm1(sums_.worst),
            .single_choice = log_.choices[std::ranges::max_element(saving_) - saving_.begin()],
            .single_choice_regret = mean(sums_.single_choice_regret)};
  }

 private:
  /// The log regrets in one context.
  struct Score {
    bool unsure = false;
    double top_1 = 0;
    double top_k = 0;
    double single_choice = 0;
  };

  Score score(const Model& model, const Log::Case& one) const {
    const Ranking ranking =
        model.rank(log_.context_of(one).derive(options_.derived), log_.choices_of(one), options_.k);
    const double best = one.best();
    const auto regret = [&](std::size_t trial) { return one.trials[trial].regret(best); };
    const auto saving = [&](const Log::Trial& trial) { return saving_[trial.choice]; };
    return {.unsure = ranking.doubt.has_value(),
            .top_1 = regret(ranking.order.front()),
            .top_k = regret(std::ranges::min(ranking.order, {}, regret)),
            .single_choice = std::ranges::max(one.trials, {}, saving).regret(best)};
  }

  const Log& log_;
  const EvaluateOptions& options_;
  std::vector<double> saving_;  ///< By choice: its log regret below a failure's, over all cases.
  Evaluation sums_;             ///< Of log regrets.
};

/// Orders the cases by a hash, so that folds don't depend on the order of the log.
void shuffle_cases(Cases& cases) {
  std::vector<std::pair<Checksum, const Log::Case*>> hashed;
  hashed.reserve(cases.size());
  for (const Log::Case* one : cases) hashed.emplace_back(checksum_of(one->values), one);
  std::ranges::sort(hashed);
  for (std::size_t i = 0; i < cases.size(); ++i) cases[i] = hashed[i].second;
}

}  // namespace

Evaluation evaluate(const Model& model, const Log& log, const EvaluateOptions& options) {
  const Cases cases = usable_cases(log);
  Scorecard card(log, cases, options);
  card.add(model, cases);
  return card.result();
}

Evaluation cross_validate(const Log& log, const EvaluateOptions& options) {
  Cases cases = usable_cases(log);
  Scorecard card(log, cases, options);
  const std::size_t folds = std::min(options.folds, cases.size());
  if (folds < 2) {
    throw Error(
        ErrorCode::invalid_argument,
        "holding contexts out takes at least 2 folds, and 2 contexts with a time to compare");
  }
  shuffle_cases(cases);
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Cases held_out;
    Cases rest;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      (i % folds == fold ? held_out : rest).push_back(cases[i]);
    }
    const auto progress = [&](std::uint64_t done, std::uint64_t total) {
      if (options.progress) options.progress(fold * total + done, folds * total);
    };
    card.add(train(Dataset(log, std::move(rest), options.derived), progress), held_out);
  }
  return card.result();
}

}  // namespace preheat::heuristic
