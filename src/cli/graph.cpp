#include <algorithm>

#include <nlohmann/json.hpp>

#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/graph_file.hpp>
#include <preheat/graph/region_tracker.hpp>

#include "command.hpp"
#include "files.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

const std::string& graph_argument(Command& command) {
  return command.required("GRAPH", "A graph as JSON Lines; - for stdin");
}

Graph graph_in(const std::string& path) {
  return parse_graph(read_input(path).view(), path == "-" ? "stdin" : path,
                     progress_line("Reading"));
}

/// For each group, for each of its regions, the names of the nodes in one `part` of it.
nlohmann::ordered_json node_names(const Graph& graph, const std::vector<RegionGroup>& groups,
                                  std::vector<NodeId> Region::* part) {
  auto json = nlohmann::ordered_json::array();
  for (const RegionGroup& group : groups) {
    auto& regions = json.emplace_back();
    for (const Region& region : group.regions) {
      auto& names = regions.emplace_back(nlohmann::ordered_json::array());
      for (const NodeId id : region.*part) names.push_back(graph[id].name);
    }
  }
  return json;
}

void print_groups_as_json(const Graph& graph, const std::vector<RegionGroup>& groups) {
  auto fingerprints = nlohmann::ordered_json::array();
  for (const RegionGroup& group : groups) fingerprints.push_back(fingerprint(group.body).hex());
  print_json({{"groups", node_names(graph, groups, &Region::nodes)},
              {"inputs", node_names(graph, groups, &Region::inputs)},
              {"outputs", node_names(graph, groups, &Region::outputs)},
              {"fingerprints", std::move(fingerprints)}});
}

void print_groups_as_table(const Graph& graph, const std::vector<RegionGroup>& groups) {
  using detail::format_count;
  std::vector<std::vector<std::string>> rows = {
      {"group", "regions", "length", "inputs", "outputs", "saved", "fingerprint", "first region"}};
  std::size_t saved = 0;
  for (const RegionGroup& group : groups) {
    const Region& first = group.regions.front();
    rows.push_back({std::to_string(rows.size() - 1), format_count(group.regions.size()),
                    format_count(group.length()), format_count(first.inputs.size()),
                    format_count(first.outputs.size()), format_count(group.nodes_saved()),
                    fingerprint(group.body).hex().substr(0, 16),
                    fmt::format("{} to {}", graph.label(first.nodes.front()),
                                graph.label(first.nodes.back()))});
    saved += group.nodes_saved();
  }
  if (!groups.empty()) print_table(">>>>>><<", rows);

  const std::size_t calls =
      std::ranges::count_if(graph.ids(), [&](NodeId id) { return graph[id].is_call(); });
  fmt::print("{} of {} calls saved; {} left to compile\n", format_count(saved), format_count(calls),
             format_count(calls - saved));
}

void define_graph_hash(Command command) {
  const auto& path = graph_argument(command);
  const auto& json = command.json_flag();
  command.examples(
      {"preheat graph hash model.jsonl", "zcat model.jsonl.gz | preheat graph hash -"});
  command.action([&] {
    const Graph graph = graph_in(path);
    const std::string hex = fingerprint(graph).hex();
    if (json) {
      print_json({{"fingerprint", hex}, {"nodes", graph.size()}});
    } else {
      fmt::print("{}\n", hex);
    }
    return success;
  });
}

void define_graph_regions(Command command) {
  const auto& path = graph_argument(command);
  const auto& json = command.json_flag();
  const auto& dot = command.flag("--dot", "Print a Graphviz picture, with each region boxed");
  command.examples({"preheat graph regions model.jsonl",
                    "preheat graph regions model.jsonl --dot | dot -Tsvg > model.svg"});
  command.action([&] {
    if (json && dot) throw Error(ErrorCode::invalid_argument, "give --json or --dot, not both");
    const Graph graph = graph_in(path);
    const std::vector<RegionGroup> groups = identical_regions(graph);
    if (json) {
      print_groups_as_json(graph, groups);
    } else if (dot) {
      fmt::print("{}", to_dot(graph, groups));
    } else {
      print_groups_as_table(graph, groups);
    }
    return success;
  });
}

const Registration graph_command(
    Group::compilers, "graph", "Fingerprint a graph, or find its repeated regions",
    [](Command& command) {
      define_graph_hash(command.subcommand("hash", "Print a graph's fingerprint"));
      define_graph_regions(command.subcommand("regions", "Find a graph's repeated regions"));
    });

}  // namespace
}  // namespace preheat::cli
