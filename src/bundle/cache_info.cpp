#include <preheat/bundle/cache_info.hpp>

namespace preheat {

std::vector<std::string> CacheInfo::keys(ArtifactType type) const {
  std::vector<std::string> keys;
  if (const auto found = artifacts.find(type); found != artifacts.end()) {
    for (const Item& item : found->second) keys.push_back(item.key);
  }
  return keys;
}

std::string CacheInfo::summary() const {
  return fmt::format("{}, {}", detail::counted(count(), "artifact", "artifacts"),
                     format_size(size()));
}

std::string CacheInfo::missing_summary() const {
  constexpr std::size_t most_named = 5;
  std::string text;
  std::size_t seen = 0;
  for (const auto& [type, items] : missing) {
    for (const Item& item : items) {
      if (++seen > most_named) continue;
      text += fmt::format("{}{} {}", seen == 1 ? "" : ", ", type, detail::quote(item.key));
    }
  }
  if (seen > most_named) text += fmt::format(" and {} more", seen - most_named);
  return text;
}

std::string CacheInfo::to_string() const {
  std::string text = summary();
  const auto append = [&](const Items& all, std::string_view remark) {
    for (const auto& [type, items] : all) {
      for (const Item& item : items) {
        text += fmt::format("\n  {} {} ({}){}", type, detail::quote(item.key),
                            format_size(item.size), remark);
      }
    }
  };
  append(artifacts, "");
  append(missing, " is missing");
  return text;
}

}  // namespace preheat
