#include <algorithm>
#include <functional>
#include <queue>

#include <preheat/detail/graph/regions/dependencies.hpp>
#include <preheat/graph/region_group.hpp>

namespace preheat {
namespace {

/// The task of each node, by id.
std::vector<Task> tasks_by_node(const Graph& graph, std::span<const RegionGroup> groups) {
  std::vector<Task> tasks(graph.id_limit());
  for (const NodeId id : graph.ids()) tasks[index_of(id)].node = id;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const Region& region : groups[group].regions) {
      const auto earliest = std::ranges::min_element(region.nodes);
      for (const NodeId id : region.nodes) {
        if (!graph.contains(id) || tasks[index_of(id)].region) {
          throw Error(ErrorCode::invalid_argument, "{} is in two regions, or not in the graph",
                      graph.label(id));
        }
        tasks[index_of(id)] = {*earliest, &region, group};
      }
    }
  }
  return tasks;
}

}  // namespace

std::vector<Task> schedule(const Graph& graph, std::span<const RegionGroup> groups) {
  const detail::Dependencies dependencies(graph);
  const std::vector<Task> tasks = tasks_by_node(graph, groups);
  const auto for_each_later_task = [&](NodeId id, auto visit) {
    for (const auto& edge : dependencies.successors(index_of(id))) {
      if (tasks[edge.node].node != tasks[index_of(id)].node) visit(tasks[edge.node].node);
    }
  };

  const std::vector<NodeId> ids = graph.ids();
  std::vector<std::size_t> waits(tasks.size());
  for (const NodeId id : ids) for_each_later_task(id, [&](NodeId to) { ++waits[index_of(to)]; });
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (const NodeId id : ids) {
    if (tasks[index_of(id)].node == id && waits[index_of(id)] == 0) ready.push(id);
  }

  std::vector<Task> order;
  std::size_t done = 0;
  while (!ready.empty()) {
    const Task& task = order.emplace_back(tasks[index_of(ready.top())]);
    ready.pop();
    for (const NodeId id : task.region ? task.region->nodes : std::span(&task.node, 1)) {
      ++done;
      for_each_later_task(id, [&](NodeId to) {
        if (--waits[index_of(to)] == 0) ready.push(to);
      });
    }
  }
  if (done < graph.size()) {
    throw Error(ErrorCode::invalid_argument, "the regions form a cycle in this graph");
  }
  return order;
}

}  // namespace preheat
