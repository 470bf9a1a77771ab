#include <functional>
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/graph_file.hpp>

#include "random_graph.hpp"
#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using ::testing::ElementsAre;

Digest fingerprint_with(const Value& argument) {
  Graph graph;
  graph.add({.target = "f", .args = {argument}});
  return fingerprint(graph);
}

/// A copy of a graph, in which `change` has seen each node.
Graph rebuilt(const Graph& graph, const std::function<void(NodeId, Node&)>& change) {
  Graph copy;
  for (const NodeId id : graph.ids()) {
    Node node = graph[id];
    change(id, node);
    copy.add(node);
  }
  return copy;
}

TEST(Graph, ListsInputsFromArgumentsAndThenKeywords) {
  Graph graph;
  const NodeId x = graph.add_input("x", {});
  const NodeId y = graph.add_input("y", {});
  const NodeId call = graph.add(
      {.args = {Value::list({y, Value::slice(x, {}, 1)})}, .kwargs = {{"b", x}, {"a", y}}});
  EXPECT_THAT(graph.inputs(call), ElementsAre(y, x, y, x));
}

TEST(Graph, RefusesWhatWouldLeaveItBroken) {
  Graph graph;
  const NodeId x = graph.add_input("x", {});
  const NodeId y = graph.add({.name = "y", .args = {x}});
  const auto invalid = [](auto words) { return fails_with(ErrorCode::invalid_argument, words); };
  EXPECT_THAT([&] { graph.add({.args = {NodeId{2}}}); }, invalid("node 2, which is not in the"));
  EXPECT_THAT([&] { graph.add({.args = {x}, .mutates = {y}}); }, invalid("mutates \"y\""));
  EXPECT_THAT([&] { graph.add({.args = {x}, .aliases = {y}}); }, invalid("aliases \"y\""));
  EXPECT_THAT([&] { graph.add({.out = x}); }, invalid("only arguments"));
  EXPECT_THAT([&] { graph.erase(x); }, invalid("\"x\" is in use"));
  EXPECT_THAT(graph.ids(), ElementsAre(x, y));

  graph.erase(y);
  EXPECT_THAT([&] { graph.add({.args = {y}}); }, invalid("not in the graph"));
  graph.erase(x);
  EXPECT_EQ(graph.size(), 0);
}

TEST(Graph, RefusesAValueThatNestsTooDeep) {
  Value value;
  for (int depth = 0; depth < limits::nesting; ++depth) value = Value::list({value});
  EXPECT_THAT([&] { Value::list({value}); }, fails_with(ErrorCode::limit_exceeded));
}

TEST(Fingerprint, TellsApartValuesThatLookAlike) {
  const std::vector<Value> values = {{},
                                     false,
                                     true,
                                     0,
                                     1,
                                     -1,
                                     UINT64_MAX,
                                     0.0,
                                     -0.0,
                                     1.0,
                                     "",
                                     "1",
                                     Value::symbol("1"),
                                     Value::dtype("1"),
                                     Value::device("1"),
                                     Value::layout("1"),
                                     Value::memory_format("1"),
                                     Value::ellipsis(),
                                     Value::list({}),
                                     Value::tuple({}),
                                     Value::dict({}),
                                     Value::list({1, 2, 3}),
                                     Value::tuple({1, 2, 3}),
                                     Value::slice(1, 2, 3),
                                     Value::list({Value::list({1}), 2, 3}),
                                     Value::list({Value::list({1, 2}), 3}),
                                     Value::list({"ab", "c"}),
                                     Value::list({"a", "bc"}),
                                     Value::dict({{1, 2}, {3, 4}}),
                                     Value::dict({{3, 4}, {1, 2}}),
                                     Value::opaque("T", sha256("a")),
                                     Value::opaque("T", sha256("b")),
                                     Value::opaque("U", sha256("a")),
                                     TensorMeta{},
                                     TensorMeta{.dtype = "int8"},
                                     TensorMeta{.shape = {2}},
                                     TensorMeta{.stride = {2}},
                                     TensorMeta{.device = "cuda:0"},
                                     TensorMeta{.requires_grad = true}};
  std::set<Digest> digests;
  for (const Value& value : values) {
    digests.insert(fingerprint_with(value));
    EXPECT_EQ(std::ranges::count(values, value), 1);
  }
  EXPECT_EQ(digests.size(), values.size());
}

TEST(Fingerprint, AnOpaqueValueWithNoDigestMakesTheGraphUncacheable) {
  const Value hidden = Value::list({Value::opaque("Callback")});
  for (const Node& node : {Node{.name = "n", .args = {hidden}}, Node{.name = "n", .out = hidden},
                           Node{.name = "n", .kwargs = {{"k", hidden}}}}) {
    Graph graph;
    graph.add(node);
    EXPECT_FALSE(try_fingerprint(graph));
    EXPECT_THAT(
        [&] { fingerprint(graph); },
        fails_with(ErrorCode::invalid_argument, R"("n" holds an opaque value of type "Cal)"));
  }
}

TEST(Fingerprint, AnErasedNodeLeavesNoTrace) {
  const auto negation = [](Graph graph) {
    graph.add({.target = "neg", .args = {graph.add_input("x", {})}});
    return try_fingerprint(graph);
  };
  Graph with_gap;
  with_gap.erase(with_gap.add({.args = {Value::opaque("Callback")}}));
  EXPECT_EQ(negation(with_gap), negation({}).value());
}

TEST(Fingerprint, AnyOneChangeOfMeaningChangesIt) {
  const auto toggle = [](std::vector<NodeId>& ids, NodeId id) {
    if (std::erase(ids, id) == 0) ids.push_back(id);
  };
  const std::vector<std::function<void(Node&)>> changes = {
      [](Node& n) { n.op = Op::call_method; },
      [](Node& n) { n.target += "_"; },
      [](Node& n) { n.args.emplace_back(); },
      [](Node& n) { n.args.back() = static_cast<double>(n.args.back().integer()); },
      [](Node& n) { n.args.back() = n.args.back().integer() + 1; },
      [](Node& n) { std::swap(n.args.front(), n.args.back()); },
      [](Node& n) { n.kwargs["dim"] = 0; },
      [](Node& n) { n.out = TensorMeta{.dtype = "float16"}; },
      [](Node& n) { n.state = "no_grad"; },
      [&](Node& n) { toggle(n.mutates, n.args.front().node()); },
      [&](Node& n) { toggle(n.aliases, n.args.front().node()); },
      [](Node& n) {
        const NodeId other{index_of(n.args.front().node()) == 0 ? 1U : 0U};
        std::ranges::replace(n.mutates, n.args.front().node(), other);
        std::ranges::replace(n.aliases, n.args.front().node(), other);
        n.args.front() = other;
      },
  };
  EXPECT_TRUE(rc::check([&] {
    const Graph graph = RandomGraph(*rc::gen::arbitrary<std::uint32_t>()).take();
    std::vector<NodeId> calls = graph.ids();
    std::erase_if(calls, [&](NodeId id) { return !graph[id].is_call(); });
    const NodeId victim = *rc::gen::elementOf(calls);

    std::set digests = {fingerprint(graph)};
    for (const auto& change : changes) {
      digests.insert(fingerprint(rebuilt(graph, [&](NodeId id, Node& node) {
        if (id == victim) change(node);
      })));
    }
    RC_ASSERT(digests.size() == changes.size() + 1);
  }));
}

TEST(Fingerprint, NamesAndSourcePositionsNeverChangeIt) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed, const std::string& text) {
    const Graph graph = RandomGraph(seed).take();
    const Graph renamed = rebuilt(graph, [&](NodeId id, Node& node) {
      node.name = text + std::to_string(index_of(id));
      node.source = {text, index_of(id)};
      if (node.op == Op::placeholder) node.target = node.name;
    });
    RC_ASSERT(fingerprint(renamed) == fingerprint(graph));
  }));
}

TEST(GraphFile, ReadsEachKindOfValue) {
  const Graph graph = read_graph(PREHEAT_TESTS_DIR "/graph/golden.jsonl");
  const NodeId x{0};
  const Node& call = graph[NodeId{1}];
  EXPECT_EQ(graph[x].out,
            Value(TensorMeta{"float16", {Value::symbol("s0"), 8}, {8, 1}, "cuda:0", true}));
  EXPECT_THAT(call.args,
              ElementsAre(x, Value(), true, -3, 1e-5, "text", Value::list({1}), Value::tuple({x}),
                          Value::dict({{"k", 2}}), Value::slice({}, 4, {}), Value::ellipsis(),
                          Value::big_integer("18446744073709551617")));
  EXPECT_EQ(call.kwargs,
            (std::map<std::string, Value>{{"a", Value::dtype("int8")},
                                          {"b", Value::device("cpu")},
                                          {"c", Value::layout("strided")},
                                          {"d", Value::memory_format("channels_last")},
                                          {"e", Value::opaque("Callback", sha256(""))}}));
  EXPECT_EQ(call.op, Op::call_method);
  EXPECT_EQ(call.state, "grad");
  EXPECT_THAT(call.mutates, ElementsAre(x));
  EXPECT_THAT(call.aliases, ElementsAre(x));
  EXPECT_EQ(call.source->line, 12);
  // Stored engines are found by this digest: if it changes, they are all missed.
  EXPECT_EQ(fingerprint(graph).hex(),
            "8d4fd9bd38f04564b449820fb1abd93369ffc6c3f8ff4e292ba01e7de544c4a6");
}

}  // namespace
}  // namespace preheat::testing
