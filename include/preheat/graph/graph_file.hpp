#pragma once

#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/progress.hpp>
#include <preheat/graph/graph.hpp>

namespace preheat {

/// Reads a graph from JSON Lines, as docs/formats/graph.md describes them. Throws an `Error` that
/// gives the line at fault, and calls the text `name`. `progress` counts nodes.
PREHEAT_API Graph parse_graph(std::string_view text, std::string_view name,
                              const Progress& progress = {});

/// The same, from a file or a pipe.
PREHEAT_API Graph read_graph(const std::string& path);

}  // namespace preheat
