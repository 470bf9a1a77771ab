#include <iterator>

#include <fmt/format.h>

#include <preheat/graph/region_group.hpp>

namespace preheat {
namespace {

/// A user's text, such that Graphviz shows it and does nothing else with it.
std::string dot_text(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.empty()) return {};
  std::string shown(text);
  if (text.size() > longest) {
    std::size_t end = longest;
    while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // Within a UTF-8 character.
    shown.erase(end).append("...");
  }
  std::string escaped;
  for (const char c : detail::quote_if_needed(shown)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

}  // namespace

std::string to_dot(const Graph& graph, std::span<const RegionGroup> groups) {
  std::string dot = "digraph regions {\n  node [shape=box, style=rounded];\n";
  const auto out = std::back_inserter(dot);
  for (const NodeId id : graph.ids()) {
    const Node& node = graph[id];
    if (node.is_call()) {
      fmt::format_to(out, "  n{} [label=\"{}\\n{}\"];\n", index_of(id), dot_text(node.name),
                     dot_text(node.target));
    } else {
      fmt::format_to(out, "  n{} [label=\"{}\", shape=plaintext];\n", index_of(id),
                     dot_text(node.name));
    }
    for (const NodeId input : graph.inputs(id)) {
      fmt::format_to(out, "  n{} -> n{};\n", index_of(input), index_of(id));
    }
  }

  constexpr std::size_t colors = 12;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (std::size_t number = 0; const Region& region : groups[group].regions) {
      fmt::format_to(out,
                     "  subgraph cluster_{0}_{1} {{\n    label=\"group {0}, region {1}\"; "
                     "style=filled; fillcolor=\"/set312/{2}\";\n   ",
                     group, number++, group % colors + 1);
      for (const NodeId id : region.nodes) fmt::format_to(out, " n{};", index_of(id));
      dot += "\n  }\n";
    }
  }
  return dot + "}\n";
}

}  // namespace preheat
