#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <preheat/core/digest.hpp>
#include <preheat/heuristic/train.hpp>

namespace preheat::heuristic {

/// Each regret is the geometric mean of (feedback of the answer / best feedback), less one.
struct Evaluation {
  std::size_t contexts = 0;
  std::size_t unsure = 0;  ///< Contexts where `choice()` would fall back. Their answers count too.
  double top_1 = 0;
  double top_k = 0;  ///< If the model's first k are timed, and the best of them is taken.
  double worst = 0;  ///< The greatest regret of the first answer in any one context.
  /// The best choice to make in every context, known with hindsight, and its regret. Where it is
  /// not on offer, the next best stands in.
  std::string single_choice{};
  double single_choice_regret = 0;
};

struct EvaluateOptions {
  std::size_t k = 3;
  std::size_t folds = 5;  ///< For `cross_validate`.
  std::vector<DerivedFeature> derived{};
  Progress progress{};
};

/// Adds up the regret of answers for the contexts of one log, which must outlive it.
class Scorecard {
 public:
  Scorecard(const Log& log, const EvaluateOptions& options)
      : log_(&log), options_(options), saving_(log.choices.size()) {
    if (options.k == 0) throw Error(ErrorCode::invalid_argument, "k must be at least 1");
    const double of_failure = Log::Trial{0, std::numeric_limits<double>::infinity()}.regret(1);
    for (const Log::Case& one : log.cases) {
      if (!one.is_usable()) continue;
      cases_.push_back(&one);
      const double best = one.best();
      for (const Log::Trial& trial : one.trials) {
        saving_[trial.choice] += of_failure - trial.regret(best);
      }
    }
  }

  /// The cases that can be scored.
  const std::vector<const Log::Case*>& cases() const noexcept { return cases_; }

  void add(const Model& model, const Log::Case& one) {
    const Ranking ranking = model.rank(log_->context_of(one).derive(options_.derived),
                                       log_->choices_of(one), options_.k);
    const double best = one.best();
    const auto regret = [&](std::size_t trial) { return one.trials[trial].regret(best); };
    const auto saving = [&](const Log::Trial& trial) { return saving_[trial.choice]; };
    ++sums_.contexts;
    if (ranking.doubt) ++sums_.unsure;
    sums_.top_1 += regret(ranking.order.front());
    sums_.top_k += regret(std::ranges::min(ranking.order, {}, regret));
    sums_.worst = std::max(sums_.worst, regret(ranking.order.front()));
    sums_.single_choice_regret += std::ranges::max(one.trials, {}, saving).regret(best);
  }

  /// Throws an `Error` if nothing was added.
  Evaluation result() const {
    if (sums_.contexts == 0) {
      throw Error(ErrorCode::invalid_argument, "the log has no context with a time to compare");
    }
    const auto mean = [&](double sum) {
      return std::expm1(sum / static_cast<double>(sums_.contexts));
    };
    return {.contexts = sums_.contexts,
            .unsure = sums_.unsure,
            .top_1 = mean(sums_.top_1),
            .top_k = mean(sums_.top_k),
            .worst = std::expm1(sums_.worst),
            .single_choice = log_->choices[std::ranges::max_element(saving_) - saving_.begin()],
            .single_choice_regret = mean(sums_.single_choice_regret)};
  }

 private:
  const Log* log_;
  EvaluateOptions options_;
  std::vector<const Log::Case*> cases_;
  std::vector<double> saving_;  ///< By choice: its log regret below a failure's, over all cases.
  Evaluation sums_;             ///< Of log regrets.
};

/// Scores a model on a log. That is held-out regret if the model was trained on other contexts.
inline Evaluation evaluate(const Model& model, const Log& log,
                           const EvaluateOptions& options = {}) {
  Scorecard card(log, options);
  for (const Log::Case* one : card.cases()) card.add(model, *one);
  return card.result();
}

/// Scores each context of the log with a model that was trained without it.
inline Evaluation cross_validate(const Log& log, const EvaluateOptions& options = {}) {
  Scorecard card(log, options);
  // Shuffled by a hash, so that the folds don't depend on the order of the log.
  std::vector<std::pair<Checksum, const Log::Case*>> shuffled;
  for (const Log::Case* one : card.cases()) shuffled.emplace_back(checksum_of(one->values), one);
  std::ranges::sort(shuffled);
  const std::size_t folds = std::min(options.folds, shuffled.size());
  if (folds < 2) {
    throw Error(
        ErrorCode::invalid_argument,
        "holding contexts out takes at least 2 folds, and 2 contexts with a time to compare");
  }
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Log rest{log.metadata, log.choices};
    for (std::size_t i = 0; i < shuffled.size(); ++i) {
      if (i % folds != fold) rest.cases.push_back(*shuffled[i].second);
    }
    const Model model = train(rest, {.derived = options.derived});
    for (std::size_t i = fold; i < shuffled.size(); i += folds)
      card.add(model, *shuffled[i].second);
    if (options.progress) options.progress(fold + 1, folds);
  }
  return card.result();
}

}  // namespace preheat::heuristic
