#include <algorithm>
#include <functional>
#include <mutex>

#include <boost/container_hash/hash.hpp>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/graph/regions/group_builder.hpp>
#include <preheat/detail/graph/regions/pair_sweep.hpp>
#include <preheat/detail/graph/regions/search.hpp>
#include <preheat/graph/region_tracker.hpp>

namespace preheat {

void RegionTracker::track(NodeId node, const SourcePosition& source, const std::string& state) {
  const std::size_t index = index_of(node);
  if (index >= limits::graph_nodes) return;  // No graph holds it.
  std::size_t hash = std::hash<std::string>()(source.file);
  boost::hash_combine(hash, source.line);
  boost::hash_combine(hash, source.instruction);

  const std::lock_guard lock(mutex_);
  if (index >= sightings_.size()) sightings_.resize(index + 1);
  sightings_[index] = {.source = static_cast<std::uint32_t>(hash),
                       .state = &*states_.insert(state).first};
}

std::vector<RegionGroup> RegionTracker::identical_regions(const Graph& graph) const {
  const auto sightings = [this] {
    const std::lock_guard lock(mutex_);
    return sightings_;
  }();
  detail::SearchState state(graph, sightings);
  auto found = detail::RegionSearch(state).run();
  detail::PairSweep(state).add_groups_to(found);
  if (state.effort.has_run_out()) {
    detail::log(detail::LogLevel::info,
                "the search for regions reached its work limit; some repeats may remain");
  }
  std::ranges::sort(found, std::greater(), [](const auto& regions) {
    const std::size_t saved = (regions.size() - 1) * regions.front().size();
    return std::pair(saved, -std::int64_t{regions.front().front()});
  });

  detail::GroupBuilder builder(state, sightings);
  std::vector<RegionGroup> groups;
  groups.reserve(found.size());
  for (const auto& regions : found) groups.push_back(builder.build(regions));
  return groups;
}

std::vector<RegionGroup> identical_regions(const Graph& graph) {
  const std::vector<NodeId> ids = graph.ids();
  const bool has_sources =
      std::ranges::any_of(ids, [&](NodeId id) { return graph[id].is_call() && graph[id].source; });
  RegionTracker tracker;
  for (const NodeId id : ids) {
    if (!has_sources) {
      tracker.track(id);
    } else if (const auto& source = graph[id].source) {
      tracker.track(id, *source);
    }
  }
  return tracker.identical_regions(graph);
}

}  // namespace preheat
