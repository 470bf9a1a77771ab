#include "bundle_options.hpp"

#include <nlohmann/json.hpp>

#include <preheat/detail/core/environment.hpp>

namespace preheat::cli {

std::optional<PrivateKey> signing_key(const std::optional<std::string>& path,
                                      const Config& config) {
  if (path) return PrivateKey::read(*path);
  // Without this variable, no other setting matters here, even a malformed one.
  if (!detail::setting("PREHEAT_SIGNING_KEY")) return std::nullopt;
  return detail::signing_key_of(Settings::from(config));
}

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
