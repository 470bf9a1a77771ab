#pragma once

#include <cstdint>
#include <vector>

#include "sample.hpp"

namespace preheat::heuristic {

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
std::vector<Tree> grow_trees(std::size_t count, const TreeShape& shape, const Dataset& data,
                             const Residuals& residuals, std::vector<Candidate>& candidates,
                             Dice& dice);

}  // namespace preheat::heuristic
