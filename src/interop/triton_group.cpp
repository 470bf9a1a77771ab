#include <string>

#include <nlohmann/json.hpp>

#include <preheat/core/limits.hpp>
#include <preheat/interop/triton_group.hpp>

namespace preheat::detail {

Bytes relocate_triton_group(const Bytes& group, std::string_view prefix) {
  using Json = nlohmann::ordered_json;
  constexpr std::size_t largest_group = 256 << 10;
  if (group.size() > largest_group) return group;

  bool too_deep = false;
  const auto watch_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    too_deep |= depth > limits::nesting;
    return !too_deep;
  };
  Json json = Json::parse(group.view(), watch_depth, /*allow_exceptions=*/false);
  const auto paths = json.find("child_paths");
  if (too_deep || paths == json.end() || !paths->is_object()) return group;

  // Triton keeps a group's files beside it, so this also mends a folder that was moved by hand.
  for (Json& path : *paths) {
    if (!path.is_string()) return group;
    const auto& before = path.get_ref<const std::string&>();
    path = std::string(prefix) + before.substr(before.rfind('/') + 1);
  }
  // Python reads the file in the locale's encoding.
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace preheat::detail
