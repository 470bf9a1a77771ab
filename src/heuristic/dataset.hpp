#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <preheat/heuristic/log.hpp>
#include <preheat/heuristic/model.hpp>

namespace preheat::heuristic {

/// The usable cases of a log as rows of numbers. Nothing in it depends on the order of the log.
struct Dataset {
  struct Outcome {
    std::uint32_t choice = 0;
    float regret = 0;
  };

  struct Row {
    std::vector<double> terms{};  ///< What a `Formula` joins.
    std::vector<Outcome> outcomes{};
  };

  Dataset(const Log& log, const std::vector<DerivedFeature>& derived);

  /// The formula's value in each row.
  std::vector<float> column(const Formula& formula) const;

  std::vector<Model::Input> inputs;
  std::vector<std::string> choices;
  std::vector<Row> rows;
};

}  // namespace preheat::heuristic
