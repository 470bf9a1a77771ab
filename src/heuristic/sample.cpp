#include "sample.hpp"

#include <algorithm>
#include <utility>

namespace preheat::heuristic {
namespace {

std::vector<std::uint32_t> draw_rows(std::size_t among, std::size_t most, Dice& dice) {
  std::vector<std::uint32_t> rows(among);
  std::iota(rows.begin(), rows.end(), 0);
  const std::size_t count = std::min(most, among);
  for (std::size_t i = 0; i < count; ++i) std::swap(rows[i], rows[i + dice.below(among - i)]);
  rows.resize(count);
  return rows;
}

/// Deals the choices to the lanes with random signs, which keeps distances right on average.
std::vector<std::pair<std::size_t, float>> deal_lanes(std::size_t choices, Dice& dice) {
  std::vector<std::pair<std::size_t, float>> lane_and_sign(choices);
  for (std::size_t i = 0; i < choices; ++i) {
    lane_and_sign[i] = {i % Sketch::error_lanes, dice.below(2) == 0 ? 1 : -1};
    std::swap(lane_and_sign[i], lane_and_sign[dice.below(i + 1)]);
  }
  return lane_and_sign;
}

}  // namespace

Sample Sample::draw(const Dataset& data, const Residuals& residuals, std::size_t most, Dice& dice) {
  const std::vector<std::uint32_t> drawn = draw_rows(data.rows(), most, dice);
  const auto lane_and_sign = deal_lanes(data.choices.size(), dice);
  Sample sample{.rows = std::vector<Row>(drawn.size()),
                .sketches = std::vector<Sketch>(drawn.size()),
                .errors = std::vector<float>(drawn.size())};
  for (std::uint32_t i = 0; i < drawn.size(); ++i) {
    sample.rows[i] = {drawn[i], i};
    Sketch& sketch = sample.sketches[i];
    for (const Residual& residual : data.in_row(drawn[i], residuals)) {
      const auto [lane, sign] = lane_and_sign[residual.choice];
      sketch.lanes[lane] += sign * residual.weighted_error;
    }
    sketch.lanes.back() = 1;
  }
  std::ranges::transform(sample.sketches, sample.errors.begin(), &Sketch::squared_error);
  return sample;
}

}  // namespace preheat::heuristic
