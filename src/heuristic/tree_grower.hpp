#pragma once

#include <cstdint>
#include <vector>

#include "dataset.hpp"

namespace preheat::heuristic {

/// Random numbers that are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed * 0x9E3779B97F4A7C15) { below(1); }

  /// A number from 0 to `end - 1`.
  std::uint32_t below(std::size_t end) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<std::uint32_t>((state_ >> 32) * end >> 32);
  }

  /// A number between 0 and 1.
  float fraction() { return static_cast<float>(below(1 << 24)) * 0x1p-24F; }

 private:
  std::uint64_t state_;
};

/// How far the forest so far is off for one choice in one row, and how much that matters. They
/// stand as the dataset's outcomes do.
struct Residual {
  std::uint32_t choice = 0;
  float weighted_error = 0;
  float weight = 0;
};
using Residuals = std::vector<std::vector<Residual>>;

/// A formula that trees may split on.
struct Candidate {
  Formula formula{};
  std::vector<float> column{};
  double gain = 0;  ///< The squared error that the latest trees explained by it.
};

struct TreeShape {
  std::uint32_t depth = 0;
  std::size_t tries = 0;  ///< How many random splits compete at each node.
  std::size_t rows = 0;   ///< How many rows, drawn at random, decide the splits.
};

/// The splits of one tree. A node's `formula` is an index into the candidates, and its children
/// come after it.
using Tree = std::vector<Forest::Node>;

/// Grows `count` randomised trees on all cores, each gathering rows with like residuals. They try
/// candidates with more gain more often, and then each candidate's gain is what it earned in them.
std::vector<Tree> grow_trees(std::size_t count, const TreeShape& shape, const Residuals& residuals,
                             std::size_t choices, std::vector<Candidate>& candidates, Dice& dice);

}  // namespace preheat::heuristic
