#include "bundle_options.hpp"

#include <nlohmann/json.hpp>

namespace preheat::cli {

nlohmann::ordered_json to_json(const CacheInfo::Items& items) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& [type, some] : items) {
    for (const CacheInfo::Item& item : some) {
      list.push_back({{"type", type.name()}, {"key", item.key}, {"size", item.size}});
    }
  }
  return list;
}

nlohmann::ordered_json to_json(const CacheInfo& info) {
  return {{"artifacts", to_json(info.artifacts)}, {"missing", to_json(info.missing)}};
}

void print_items(const CacheInfo::Items& items) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [type, some] : items) {
    for (const CacheInfo::Item& item : some) {
      rows.push_back(
          {std::string(type.name()), format_size(item.size), detail::quote_if_needed(item.key)});
    }
  }
  print_table("<><", rows);
}

}  // namespace preheat::cli
