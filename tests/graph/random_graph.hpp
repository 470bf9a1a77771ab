#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <preheat/graph/graph.hpp>

namespace preheat::testing {

/// A random program with planted repeats, views and in-place writes.
///
/// Copies of one block run interleaved with each other and with noise. They take their inputs from
/// any earlier node, a half-finished copy's too, and now and then one differs in a constant or a
/// wire. Each call's arguments are one or two nodes and then an integer.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint32_t seed) : random_(seed), write_share_(seed % 3) {
    for (int i = 0; i < 3; ++i) values_.push_back(graph_.add_input("", {}));
    std::vector<Call> block(2 + below(7));
    for (std::size_t i = 0; i < block.size(); ++i) block[i] = random_call(block_inputs + i);

    std::vector<std::vector<NodeId>> copies(2 + below(5));
    while (!copies.empty()) {
      const std::size_t which = below(copies.size());
      std::vector<NodeId>& scope = copies[which];
      while (scope.size() < block_inputs) scope.push_back(any_input());
      do {
        Call call = block[scope.size() - block_inputs];
        if (below(25) == 0) ++call.constant;
        if (below(25) == 0) call.first = below(scope.size());
        scope.push_back(add(call, scope));
      } while (scope.size() < block_inputs + block.size() && below(4) > 0);
      if (scope.size() == block_inputs + block.size()) {
        copies.erase(copies.begin() + static_cast<std::ptrdiff_t>(which));
      }
      if (below(3) == 0) add(random_call(values_.size()), values_);
    }

    std::vector<Value> results;
    for (const NodeId id : values_) {
      if (below(3) == 0) results.emplace_back(id);
    }
    graph_.add_output(results);
  }

  Graph take() && { return std::move(graph_); }

 private:
  static constexpr std::size_t block_inputs = 2;

  struct Call {
    std::string target;
    std::size_t first = 0;  ///< The operands, by their places in a scope.
    std::size_t second = 0;
    int constant = 0;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  NodeId any_input() {
    return below(2) == 0 ? values_[below(values_.size())]
                         : values_.emplace_back(graph_.add_input("", {}));
  }

  Call random_call(std::size_t scope_size) {
    const std::vector<std::string> targets = {"f", "g", "h", "view", "write"};
    const std::size_t kind = below(10) < 2 * write_share_ ? 3 + below(2) : below(3);
    return {targets[kind], below(scope_size), below(scope_size), static_cast<int>(below(2))};
  }

  NodeId add(const Call& call, const std::vector<NodeId>& scope) {
    const NodeId first = scope[call.first];
    Node node{.target = call.target, .args = {first, scope[call.second], call.constant}};
    if (call.target == "f" || call.target == "view") node.args = {first, call.constant};
    if (call.target == "view" || call.target == "write") node.aliases = {first};
    if (call.target == "write") node.mutates = {first};
    return values_.emplace_back(graph_.add(node));
  }

  std::mt19937 random_;
  std::size_t write_share_;
  Graph graph_;
  std::vector<NodeId> values_;
};

}  // namespace preheat::testing
