#pragma once

#include <vector>

#include "tree_grower.hpp"

namespace preheat::heuristic {

/// The products worth splitting on: each input and its alignment, and the products and ratios of
/// them that explain the most. The first is the constant one, so that there always is one.
std::vector<Candidate> find_products(const Dataset& data, const Residuals& residuals);

}  // namespace preheat::heuristic
