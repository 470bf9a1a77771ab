#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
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

/// Scores a model on a log. That is held-out regret if the model was trained on other contexts.
///
/// Throws an `Error` if no context of the log is usable.
PREHEAT_API Evaluation evaluate(const Model& model, const Log& log,
                                const EvaluateOptions& options = {});

/// Scores each context of the log with a model that was trained without it.
PREHEAT_API Evaluation cross_validate(const Log& log, const EvaluateOptions& options = {});

}  // namespace preheat::heuristic
