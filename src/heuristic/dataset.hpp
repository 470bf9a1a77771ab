#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <preheat/detail/core/progress.hpp>
#include <preheat/heuristic/log.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {

using Cases = std::vector<const Log::Case*>;

/// The cases in which regret can be measured, in the log's order.
Cases usable_cases(const Log& log);

/// Calls `work(first, end)` for each run of `stride` rows, on all cores.
void for_each_run(std::size_t rows, std::size_t stride,
                  const std::function<void(std::size_t first, std::size_t end)>& work);

/// The stride for work that makes contexts. A user's derived features stay on the user's thread.
std::size_t context_stride(std::size_t rows, const std::vector<DerivedFeature>& derived);

/// Usable cases of a log as rows of numbers. Nothing in it depends on the order of the cases.
struct Dataset {
  struct Outcome {
    std::uint32_t choice = 0;
    float regret = 0;
  };

  Dataset(const Log& log, Cases cases, const std::vector<DerivedFeature>& derived);

  std::size_t rows() const { return starts.size() - 1; }

  /// One row's part of `outcomes`, or of any array that has an item for each outcome.
  template <class Items>
  auto in_row(std::size_t row, Items& items) const {
    return std::span(items).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  /// The formula's value in each row.
  std::vector<float> column(const Formula& formula) const;

  Metadata metadata;
  std::vector<Model::Input> inputs;
  std::vector<std::vector<double>> values;  ///< By input, and then by row.
  std::vector<std::string> choices;
  std::vector<Outcome> outcomes;
  std::vector<std::size_t> starts;  ///< Where each row's outcomes start, and where the last end.
};

/// What the public `train` does once it has its rows.
Model train(const Dataset& data, const Progress& progress);

}  // namespace preheat::heuristic
