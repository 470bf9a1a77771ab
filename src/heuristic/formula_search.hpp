#pragma once

#include <vector>

#include "tree_grower.hpp"

namespace preheat::heuristic {

/// The formulas worth splitting on, with their gains: each input and its alignment, and the
/// derived features that best explain these residuals. The first is a constant, so that there
/// always is one.
std::vector<Candidate> find_formulas(const Dataset& data, const Residuals& residuals, Dice& dice);

}  // namespace preheat::heuristic
