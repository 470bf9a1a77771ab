#pragma once

#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/progress.hpp>
#include <preheat/heuristic/log.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {

struct TrainOptions {
  /// Computed for each context, for the model to learn from. Who uses the model must then derive
  /// the same features. Products, ratios and alignments need not be here: the trainer finds them.
  /// They are computed on the calling thread.
  std::vector<DerivedFeature> derived{};
  Progress progress{};
};

/// Learns each choice's regret, on all cores. The same rows in any order give the same model.
///
/// Throws an `Error` if no context of the log is usable.
PREHEAT_API Model train(const Log& log, const TrainOptions& options = {});

}  // namespace preheat::heuristic
