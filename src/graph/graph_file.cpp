#include <algorithm>
#include <vector>

#include <preheat/detail/core/file.hpp>
#include <preheat/graph/graph_file.hpp>

#include "node_reader.hpp"

namespace preheat {
namespace {

/// Calls `visit(line, number)` for each line that is not blank. A line ends in LF, CR LF or CR.
template <class Visit>
void for_each_graph_line(std::string_view text, Visit visit) {
  const auto take_until = [](char end, std::string_view& rest) {
    const std::string_view taken = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
  };
  for (std::size_t number = 1; !text.empty();) {
    std::string_view lines = take_until('\n', text);
    do {
      const std::string_view line = take_until('\r', lines);
      if (!detail::trim(line).empty()) visit(line, number);
      ++number;
    } while (!lines.empty());
  }
}

}  // namespace

Graph parse_graph(std::string_view text, std::string_view name, const Progress& progress) {
  const std::string shown = detail::quote_if_needed(name);
  if (text.starts_with("\x1f\x8b")) {
    throw Error(ErrorCode::wrong_format,
                "{} is compressed with gzip; unpack it, or pipe it through zcat", shown);
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  std::vector<std::size_t> line_of_node;
  for_each_graph_line(text, [&](std::string_view /*line*/, std::size_t number) {
    if (line_of_node.size() == limits::graph_nodes) {
      throw Error(ErrorCode::limit_exceeded,
                  "{}, line {}: a graph holds at most {} nodes; split it", shown, number,
                  detail::format_count(limits::graph_nodes));
    }
    line_of_node.push_back(number);
  });
  if (line_of_node.empty()) throw Error(ErrorCode::wrong_format, "{} holds no nodes", shown);

  Graph graph;
  detail::JsonTreeParser parser;
  detail::EarlierLines earlier;
  earlier.nodes.reserve(line_of_node.size());
  for_each_graph_line(text, [&](std::string_view line, std::size_t number) {
    try {
      const NodeId id = graph.add(detail::read_node(parser.parse(line), earlier));
      const auto [named, is_new] = earlier.nodes.emplace(graph[id].name, id);
      if (!is_new) {
        throw Error(ErrorCode::wrong_format, "the name {} is repeated from line {}",
                    detail::quote(named->first), line_of_node[index_of(named->second)]);
      }
    } catch (const Error& error) {
      throw Error(error.code(), "{}, line {}: {}", shown, number, error.what());
    }
    if (progress) progress(graph.size(), line_of_node.size());
  });
  return graph;
}

Graph read_graph(const std::string& path) { return parse_graph(read_file(path).view(), path); }

}  // namespace preheat
