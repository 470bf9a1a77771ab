#include <map>
#include <memory>
#include <random>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <preheat/graph/region_tracker.hpp>

#include "random_graph.hpp"

namespace preheat::testing {
namespace {

/// Runs the programs of `RandomGraph`. A value is the digest of how it was computed, in a cell
/// that views share and writes overwrite.
class Interpreter {
 public:
  using Cell = std::shared_ptr<std::size_t>;

  /// Placeholders beyond `inputs` get cells of their own.
  explicit Interpreter(const Graph& graph, std::vector<Cell> inputs = {})
      : graph_(graph), inputs_(std::move(inputs)) {}

  std::vector<Cell> run(std::span<const RegionGroup> groups = {}) {
    for (const Task& task : schedule(graph_, groups)) {
      task.region ? call(groups[task.group].body, *task.region) : evaluate(task.node);
    }
    return results_;
  }

  /// The results, and what became of the inputs.
  std::vector<std::size_t> observe() const {
    std::vector<std::size_t> seen;
    for (const auto* cells : {&results_, &inputs_}) {
      for (const Cell& cell : *cells) seen.push_back(*cell);
    }
    return seen;
  }

  void evaluate(NodeId id) {
    const Node& node = graph_[id];
    if (node.op == Op::placeholder) {
      if (bound_ == inputs_.size()) inputs_.push_back(std::make_shared<std::size_t>(bound_));
      cells_[id] = inputs_[bound_++];
    } else if (node.op == Op::output) {
      results_ = cells_of(graph_.inputs(id));
    } else {
      const std::vector<Cell> operands = cells_of(graph_.inputs(id));
      std::string formula = fmt::format("{} {}", node.target, node.args.back().integer());
      for (const Cell& operand : operands) formula += fmt::format(" {}", *operand);
      cells_[id] = node.aliases.empty() ? std::make_shared<std::size_t>() : operands.front();
      if (node.target != "view") *cells_[id] = std::hash<std::string>()(formula);
    }
  }

 private:
  std::vector<Cell> cells_of(std::span<const NodeId> ids) const {
    std::vector<Cell> cells;
    for (const NodeId id : ids) cells.push_back(cells_.at(id));
    return cells;
  }

  void call(const Graph& body, const Region& region) {
    const std::vector<Cell> results = Interpreter(body, cells_of(region.inputs)).run();
    for (std::size_t i = 0; i < region.outputs.size(); ++i)
      cells_[region.outputs[i]] = results.at(i);
  }

  const Graph& graph_;
  std::vector<Cell> inputs_;
  std::size_t bound_ = 0;
  std::map<NodeId, Cell> cells_;
  std::vector<Cell> results_;
};

bool replacing_changes_no_value(const Graph& graph, std::span<const RegionGroup> groups) {
  Interpreter plain(graph);
  for (const NodeId id : graph.ids()) plain.evaluate(id);
  Interpreter by_regions(graph);
  by_regions.run(groups);
  return by_regions.observe() == plain.observe();
}

/// A few operators, some of which write, on operands that are picked among the latest nodes.
Graph tangle(std::size_t size) {
  std::mt19937 random(1);
  Graph graph;
  std::vector<Value> all = {graph.add_input("", {})};
  const auto recent = [&] {
    return all[all.size() - 1 - random() % std::min<std::size_t>(all.size(), 8)];
  };
  while (all.size() < size) {
    Node node{.target = "f", .args = {recent(), recent(), random() % 6}};
    if (random() % 16 == 0) node.mutates = node.aliases = {node.args.front().node()};
    all.emplace_back(graph.add(node));
  }
  graph.add_output(all);
  return graph;
}

TEST(Regions, ALargeGraphOfSmallRepeatsSharesMostOfItsNodes) {
  const Graph graph = tangle(40'000);
  const std::vector<RegionGroup> groups = identical_regions(graph);
  std::size_t saved = 0;
  for (const RegionGroup& group : groups) saved += group.nodes_saved();
  EXPECT_GT(saved, graph.size() * 2 / 3);
  EXPECT_TRUE(replacing_changes_no_value(graph, groups));
}

TEST(Regions, ReplacingEachByItsBodyChangesNoValue) {
  std::size_t graphs = 0;
  std::size_t with_groups = 0;
  EXPECT_TRUE(rc::check([&](std::uint32_t first_seed) {
    for (std::uint32_t offset = 0; offset < 10; ++offset) {
      const Graph graph = RandomGraph(first_seed * 10 + offset).take();
      const std::vector<RegionGroup> groups = identical_regions(graph);
      RC_ASSERT(replacing_changes_no_value(graph, groups));
      ++graphs;
      with_groups += groups.empty() ? 0 : 1;
    }
  }));
  EXPECT_GT(with_groups, graphs * 3 / 4);
}

}  // namespace
}  // namespace preheat::testing
