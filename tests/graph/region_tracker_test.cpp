#include <functional>
#include <thread>

#include <gmock/gmock.h>

#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/region_tracker.hpp>

#include "support/captured_log.hpp"
#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// The number of regions and their length, for each group.
using Shapes = std::vector<std::pair<std::size_t, std::size_t>>;

Shapes shapes_of(const std::vector<RegionGroup>& groups) {
  Shapes shapes;
  for (const RegionGroup& group : groups) shapes.emplace_back(group.regions.size(), group.length());
  return shapes;
}

struct Program {
  NodeId input(const Value& out = {}) { return graph.add_input("", out); }

  NodeId call(const std::string& target, std::vector<Value> args) {
    return graph.add({.name = target, .target = target, .args = std::move(args)});
  }

  NodeId write(NodeId x) {
    return graph.add({.target = "relu_", .args = {x}, .mutates = {x}, .aliases = {x}});
  }

  /// A call for each letter, one after another.
  NodeId chain(std::string_view letters, NodeId x) {
    for (const char letter : letters) x = call({letter}, {x});
    return x;
  }

  NodeId norm(NodeId x) { return call("mul", {chain("pr", x), input()}); }

  /// A transformer's layer of 16 calls, of which the seventh takes `scale`.
  NodeId layer(NodeId x, const Value& scale = 1.0) {
    const NodeId attention =
        call("attend", {chain("st", call("qkv", {norm(x), input()})), mask, scale});
    x = call("add", {x, call("project", {attention, input()})});
    return call("add", {x, call("down", {chain("ug", norm(x)), input()})});
  }

  Program& transformer(
      int layers, const std::function<Value(int)>& scale = [](int) { return 1.0; }) {
    NodeId x = call("embed", {input()});
    for (int i = 0; i < layers; ++i) x = layer(x, scale(i));
    graph.add_output({call("head", {norm(x)})});
    return *this;
  }

  Shapes shapes() const { return shapes_of(identical_regions(graph)); }

  Graph graph;
  NodeId mask = call("mask", {});
};

TEST(Regions, ALayerIsOneRegion) {
  for (const int layers : {2, 3, 12}) {
    Program program;
    const auto groups = identical_regions(program.transformer(layers).graph);
    ASSERT_EQ(shapes_of(groups), (Shapes{{layers, 16}}));
    const Region& first = groups[0].regions[0];
    EXPECT_EQ(program.graph[first.inputs.front()].name, "embed");
    EXPECT_THAT(first.inputs, Contains(program.mask));
    EXPECT_THAT(first.outputs, ElementsAre(groups[0].regions[1].inputs.front()));
  }
}

TEST(Regions, AreCutWhereFewestValuesCross) {
  Program program;
  // The first block ends as the others do, so a region could begin within it.
  NodeId x = program.input();
  for (const char* block : {"zb", "ab", "ab", "ab"}) {
    x = program.call("add", {program.chain(block, x), x});
  }
  program.graph.add_output({x});
  const Region first = identical_regions(program.graph).at(0).regions[0];
  EXPECT_EQ(program.graph[first.nodes.front()].name, "a");
  EXPECT_EQ(first.outputs.size(), 1);
}

TEST(Regions, ALayerHasOneFingerprintInEveryModel) {
  const auto layer_in = [](const Program& p) {
    return fingerprint(identical_regions(p.graph)[0].body);
  };
  Program bare;
  bare.graph.add_output({bare.layer(bare.layer(bare.input()))});
  EXPECT_EQ(layer_in(Program().transformer(5)), layer_in(bare));
  EXPECT_NE(layer_in(Program().transformer(5, [](int) { return 2.0; })), layer_in(bare));
}

TEST(Regions, OddLayersDoNotSpoilTheOthers) {
  for (int odd = 0; odd < 8; ++odd) {
    // Its two norms and the final one are sought in what is left.
    EXPECT_EQ(Program().transformer(8, [&](int i) { return i == odd; }).shapes(),
              (Shapes{{7, 16}, {3, 3}}))
        << odd;
  }
  EXPECT_EQ(Program().transformer(12, [](int i) { return i % 4 == 3; }).shapes(),
            (Shapes{{9, 16}, {3, 16}}));
}

TEST(Regions, LayersThatDifferInAConstantShareThePartsAroundIt) {
  std::size_t saved = 0;
  for (const auto& [count, length] : Program().transformer(12, [](int i) { return i; }).shapes()) {
    saved += (count - 1) * length;
  }
  EXPECT_EQ(saved, 11 * 15);
}

TEST(Regions, ALayerGoesBeforeTheHeadsWithinIt) {
  Program program;
  NodeId x = program.input();
  for (int layer = 0; layer < 4; ++layer) {
    std::vector<Value> heads(8);
    for (Value& head : heads) head = program.chain("abc", program.call("w", {x, program.input()}));
    x = program.chain("de", program.call("cat", heads));
  }
  EXPECT_EQ(program.shapes(), (Shapes{{4, 35}}));
}

TEST(Regions, MayInterleave) {
  Program program;
  std::vector towers = {program.input(), program.input(), program.input()};
  for (const char* letter : {"a", "b", "c", "d"}) {
    for (NodeId& x : towers) x = program.write(program.chain(letter, x));
  }
  EXPECT_EQ(program.shapes(), (Shapes{{3, 8}}));
}

TEST(Regions, UnrelatedBlocksKeepGroupsOfTheirOwn) {
  Program program;
  for (const char* block : {"abcd", "efgh", "abcd", "efgh", "abcd"}) {
    program.chain(block, program.input());
  }
  EXPECT_EQ(program.shapes(), (Shapes{{3, 4}, {2, 4}}));
}

TEST(Regions, AChainOfEqualNodesIsPairedOff) {
  Program program;
  program.chain(std::string(20'001, 'a'), program.input());
  EXPECT_EQ(program.shapes(), (Shapes{{10'000, 2}}));
}

TEST(Regions, MustAgreeInAllThatTheyCompute) {
  using Change = std::function<void(Program&, Node&)>;
  const auto shapes_after = [](const Change& change) {
    Program program;
    for (int copy = 0; copy < 2; ++copy) {
      const NodeId x = program.input();
      Node node{.target = "sub", .args = {program.chain("a", x), x, program.input(), 0.5}};
      if (copy == 1) change(program, node);
      program.graph.add(node);
    }
    return program.shapes();
  };
  EXPECT_EQ(shapes_after([](Program&, Node&) {}), (Shapes{{2, 2}}));

  const std::vector<Change> changes = {
      [](Program&, Node& n) { n.target = "add"; },
      [](Program&, Node& n) { n.args[3] = 0.25; },
      [](Program&, Node& n) { n.out = TensorMeta(); },
      [](Program&, Node& n) { n.state = "no_grad"; },
      [](Program&, Node& n) { n.mutates = {n.args[2].node()}; },
      [](Program&, Node& n) { n.aliases = {n.args[2].node()}; },
      [](Program&, Node& n) { std::swap(n.args[0], n.args[1]); },
      [](Program&, Node& n) { std::swap(n.args[1], n.args[2]); },
      [](Program&, Node& n) { n.args[2] = n.args[1]; },
      [](Program& p, Node& n) { n.args[2] = p.input(TensorMeta()); },
  };
  for (const Change& change : changes) EXPECT_THAT(shapes_after(change), IsEmpty());
}

TEST(Regions, NeverFormACycleTogether) {
  Program program;
  const NodeId x = program.chain("ab", program.input());
  const NodeId y = program.chain("ab", program.input());
  program.chain("c", program.call("mul", {x, y}));
  program.chain("c", program.call("mul", {y, x}));
  EXPECT_EQ(program.shapes(), (Shapes{{2, 2}, {2, 2}}));
}

TEST(Regions, NeverSpanAWriteToWhatTheyRead) {
  Program program;
  for (int copy = 0; copy < 2; ++copy) {
    const NodeId x = program.input();
    const NodeId view = program.graph.add({.target = "view", .args = {x, copy}, .aliases = {x}});
    const NodeId head = program.chain("ab", x);
    if (copy == 1) program.write(view);
    program.chain("cde", head);
  }
  EXPECT_EQ(program.shapes(), (Shapes{{2, 4}})) << "all but a, which reads x";
}

TEST(Regions, ABodySaysWhichWrittenInputsShareMemory) {
  const auto aliases_in_body = [](const std::vector<bool>& copies) {
    Program program;
    for (const bool shared : copies) {
      const NodeId x = program.input();
      const NodeId y = program.graph.add(
          {.op = Op::placeholder, .aliases = shared ? std::vector{x} : std::vector<NodeId>()});
      program.call("add", {program.write(x), y});
    }
    return identical_regions(program.graph).at(0).body[NodeId{1}].aliases.size();
  };
  EXPECT_EQ(aliases_in_body({true, true}), 1);
  EXPECT_EQ(aliases_in_body({true, false}), 1);
  EXPECT_EQ(aliases_in_body({false, true}), 1);
  EXPECT_EQ(aliases_in_body({false, false}), 0);
}

TEST(Regions, AWriteWithManyReadersDoesNotUseUpTheWork) {
  constexpr int readers = 10'000;
  Program program;
  for (int copy = 0; copy < 2; ++copy) {
    const NodeId x = program.input();
    const NodeId written = program.write(x);
    for (int i = 0; i < readers; ++i) program.call("read", {copy == 0 ? written : x, i});
  }
  EXPECT_EQ(program.shapes(), (Shapes{{2, readers}}));
}

TEST(RegionTracker, LeavesOutWhatIsUntrackedErasedOrOpaque) {
  Program program;
  RegionTracker tracker;
  for (int copy = 0; copy < 5; ++copy) {
    const NodeId head = program.chain("a", program.input());
    const NodeId tail = program.call("b", {head});
    const NodeId hook = program.call("hook", {tail, Value::opaque("Callback")});
    for (const NodeId id : {head, hook}) tracker.track(id);
    if (copy != 1) tracker.track(tail);
    if (copy == 3) {
      program.graph.erase(hook);
      program.graph.erase(tail);
    }
  }
  tracker.track(NodeId{1000});
  EXPECT_EQ(shapes_of(tracker.identical_regions(program.graph)), (Shapes{{3, 2}}));
}

TEST(RegionTracker, TheTrackedStateSeparatesGroupsAndTheirFingerprints) {
  Program program;
  RegionTracker tracker;
  std::vector<std::jthread> threads;
  for (const char* state : {"grad", "grad", "no_grad", "no_grad"}) {
    const NodeId head = program.chain("a", program.input());
    for (const NodeId id : {head, program.chain("b", head)}) {
      threads.emplace_back([&tracker, id, state] { tracker.track(id, {"model.py", 3}, state); });
    }
  }
  threads.clear();
  const auto groups = tracker.identical_regions(program.graph);
  ASSERT_EQ(shapes_of(groups), (Shapes{{2, 2}, {2, 2}}));
  EXPECT_NE(fingerprint(groups[0].body), fingerprint(groups[1].body));
}

TEST(RegionTracker, SourcePositionsSettleWhereALayerBegins) {
  Program program;
  RegionTracker tracker;
  NodeId x = program.chain("c", program.input());
  tracker.track(x, {"embedding.py"});
  for (const char letter : std::string_view("abcabcabc")) {
    x = program.call({letter}, {x});
    tracker.track(x, {"layer.py", letter});
  }
  const Region first = tracker.identical_regions(program.graph).at(0).regions[0];
  EXPECT_EQ(program.graph[first.nodes.front()].name, "a");
}

TEST(RegionTracker, TheDebugLogSaysWhyRegionsStoppedGrowing) {
  const CapturedLog log(detail::LogLevel::debug);
  Program().transformer(4, [](int i) { return i; }).shapes();
  EXPECT_THAT(log.lines(), Contains(AllOf(HasSubstr("stopped growing"),
                                          HasSubstr("\"attend\" differs from its counterparts"))));
}

TEST(Schedule, RefusesRegionsThatDoNotFitTheGraph) {
  Program program;
  const NodeId a = program.chain("a", program.input());
  const NodeId c = program.chain("bc", a);
  const auto schedule_of = [&](const Region& region) {
    return [&program, region] { schedule(program.graph, std::vector{RegionGroup{{region}}}); };
  };
  EXPECT_THAT(schedule_of({{a, c}}), fails_with(ErrorCode::invalid_argument, "cycle"));
  EXPECT_THAT(schedule_of({{a, NodeId{99}}}), fails_with(ErrorCode::invalid_argument, "node 99"));
}

}  // namespace
}  // namespace preheat::testing
