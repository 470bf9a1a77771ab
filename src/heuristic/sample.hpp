#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "dataset.hpp"
#include "dice.hpp"

namespace preheat::heuristic {

/// How far the forest so far is off for one choice in one row, and how much that matters.
struct Residual {
  std::uint32_t choice = 0;
  float weighted_error = 0;
  float weight = 0;
};
/// One for each of a dataset's outcomes.
using Residuals = std::vector<Residual>;

/// The residuals of some rows, folded into a few lanes, so that the cost of judging a split does
/// not grow with the number of choices. The last lane counts the rows.
struct Sketch {
  static constexpr std::size_t error_lanes = 7;

  void add(const Sketch& other, float times) {
    // A copy cannot overlap `lanes`, so the compiler adds them all at once.
    const auto added = other.lanes;
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] += added[i] * times;
  }

  float rows() const { return lanes.back(); }
  float squared_error() const {
    const auto errors = std::span(lanes).first<error_lanes>();
    return std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0F);
  }

  alignas(32) std::array<float, error_lanes + 1> lanes{};
};

/// The rows that one tree is grown from.
struct Sample {
  struct Row {
    std::uint32_t in_dataset = 0;
    std::uint32_t in_sample = 0;  ///< An index into `sketches` and `errors`.
  };

  /// Up to `most` rows, drawn at random.
  static Sample draw(const Dataset& data, const Residuals& residuals, std::size_t most, Dice& dice);

  std::vector<Row> rows{};  ///< In random order.
  std::vector<Sketch> sketches{};
  std::vector<float> errors{};
};

}  // namespace preheat::heuristic
