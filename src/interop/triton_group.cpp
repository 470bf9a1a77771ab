#include <algorithm>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include <preheat/core/limits.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/interop/triton_group.hpp>

namespace preheat::detail {
namespace {

/// Nothing unless it has `child_paths`, an object of strings.
std::optional<nlohmann::ordered_json> parse_triton_group(std::string_view text) {
  using Json = nlohmann::ordered_json;
  constexpr std::size_t largest_group = 256 << 10;
  if (text.size() > largest_group) return std::nullopt;

  bool too_deep = false;
  const auto watch_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    too_deep |= depth > limits::nesting;
    return !too_deep;
  };
  Json json = Json::parse(text, watch_depth, /*allow_exceptions=*/false);
  const auto paths = json.find("child_paths");
  if (too_deep || paths == json.end() || !paths->is_object() ||
      !std::all_of(paths->begin(), paths->end(), std::mem_fn(&Json::is_string))) {
    return std::nullopt;
  }
  return json;
}

}  // namespace

Bytes relocate_triton_group(const Bytes& group, std::string_view prefix) {
  auto json = parse_triton_group(group.view());
  if (!json) return group;
  // Triton keeps a group's files beside it, so this also mends a folder that was moved by hand.
  for (auto& path : json->at("child_paths")) {
    path = fmt::format("{}{}", prefix, last_part_of(path.get_ref<const std::string&>()));
  }
  // Python reads the file in the locale's encoding.
  return json->dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

bool is_whole_triton_kernel(const std::string& folder, const Unit& unit) {
  const auto read = [&](const UnitFile& file) { return read_file(join_path(folder, file.path)); };
  const auto is_readable = [&](const nlohmann::ordered_json& child) {
    const auto file = std::ranges::find(unit.files, last_part_of(child.get<std::string>()),
                                        [](const UnitFile& f) { return last_part_of(f.path); });
    return file != unit.files.end() && file->size > 0 &&
           (!file->path.ends_with(".json") || nlohmann::json::accept(read(*file).view()));
  };

  bool has_begun = false;
  bool has_group = false;
  for (const UnitFile& file : unit.files) {
    has_begun |= file.path.ends_with(".source") || file.path.ends_with(".ttir");
    if (!last_part_of(file.path).starts_with("__grp__")) continue;
    const auto group = parse_triton_group(read(file).view());
    if (!group) return false;
    const auto& children = group->at("child_paths");
    if (!std::ranges::all_of(children, is_readable)) return false;
    has_group = true;
  }
  return has_group || !has_begun;
}

}  // namespace preheat::detail
