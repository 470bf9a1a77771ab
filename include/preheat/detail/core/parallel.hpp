#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include <preheat/core/api.hpp>

namespace preheat::detail {

/// The number of cores that this process may run on, within its container's limits on CPU time and
/// memory. Those limits are read once.
std::size_t core_count();

/// Calls `work(i)` for each `i` below `count`, on all cores. The first exception stops the calls
/// not yet begun, and is rethrown. A call from within `work` stays on its thread.
PREHEAT_API void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

/// The values that `map(item)` gives as optionals, in the items' order. For many quick calls.
template <class Item, class Map>
auto parallel_filter_map(const std::vector<Item>& items, Map map) {
  using Result = std::invoke_result_t<Map, const Item&>;
  constexpr std::size_t stride = 64;
  std::vector<Result> results(items.size());
  parallel_for((items.size() + stride - 1) / stride, [&](std::size_t n) {
    for (std::size_t i = n * stride; i < items.size() && i < (n + 1) * stride; ++i) {
      results[i] = map(items[i]);
    }
  });
  std::vector<typename Result::value_type> values;
  for (Result& result : results) {
    if (result) values.push_back(std::move(*result));
  }
  return values;
}

}  // namespace preheat::detail
