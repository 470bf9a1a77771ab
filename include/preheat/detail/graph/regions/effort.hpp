#pragma once

#include <cstddef>

namespace preheat::detail {

/// Counts the nodes and edges that a search looks at, to keep it linear on any graph.
///
/// Real models need a small part of what is allowed. Running out costs repeats, never soundness.
class Effort {
 public:
  explicit Effort(std::size_t graph_size) : graph_size_(graph_size) {}

  /// Begins a stage that may look at the whole graph this many times, and at a small one far more.
  void allow(std::size_t passes) {
    ran_out_ = has_run_out();
    spent_ = 0;
    allowance_ = passes * graph_size_ + 2'500'000;
  }

  void spend(std::size_t amount) { spent_ += amount; }

  /// Whether there is time to weigh groups against each other before taking one.
  bool can_compare() const { return spent_ < allowance_; }
  bool is_exhausted() const { return spent_ >= 8 * allowance_; }
  /// Whether this stage or an earlier one was cut short.
  bool has_run_out() const { return ran_out_ || (allowance_ > 0 && is_exhausted()); }

 private:
  std::size_t graph_size_;
  std::size_t allowance_ = 0;
  std::size_t spent_ = 0;
  bool ran_out_ = false;
};

}  // namespace preheat::detail
