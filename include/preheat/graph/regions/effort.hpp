#pragma once

#include <cstddef>

namespace preheat::detail {

/// Counts the nodes and edges that a search looks at, to keep it linear on any graph.
///
/// Real models need a small part of the allowance. Running out costs repeats, never soundness.
class Effort {
 public:
  explicit Effort(std::size_t graph_size) : allowance_(32 * graph_size + 1'000'000) {}

  void spend(std::size_t amount) { spent_ += amount; }

  /// Whether there is time to weigh groups against each other before taking one.
  bool can_compare() const { return spent_ < allowance_; }
  bool is_exhausted() const { return spent_ >= 3 * allowance_; }

 private:
  std::size_t allowance_;
  std::size_t spent_ = 0;
};

}  // namespace preheat::detail
