#include <algorithm>

#include <preheat/detail/bundle/bundle_at_url.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/url_text.hpp>
#include <preheat/detail/interop/host_fit.hpp>
#include <preheat/detail/interop/ninja.hpp>
#include <preheat/interop/pack.hpp>

namespace preheat {
namespace detail {
namespace {

struct OwnedUnit {
  const Tool* tool;
  std::string root;
  Unit unit;
};

bool is_below_scratch(const Tool& tool, std::string_view path) {
  for (std::size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;
       path.remove_prefix(slash + 1)) {
    if (tool.is_scratch(path.substr(0, slash), true)) return true;
  }
  return tool.is_scratch(path, false);
}

/// A folder may hold the caches of several tools. What none of them carries belongs to no tool.
std::vector<OwnedUnit> units_by_owner(const std::vector<UnitFile>& files) {
  std::vector<std::string> paths(files.size());
  std::ranges::transform(files, paths.begin(), &UnitFile::path);
  const auto owner_of = find_owners(paths);
  std::map<std::pair<std::string, std::string>, std::vector<UnitFile>> shares;
  for (UnitFile file : files) {
    const auto [tool, root] = owner_of(file.path);
    file.path.erase(0, root.size());
    if (is_below_scratch(*tool, file.path)) continue;
    shares[{root, tool->unit_of(file.path).empty() ? "" : tool->name}].push_back(std::move(file));
  }
  std::vector<OwnedUnit> units;
  for (auto& [owner, share] : shares) {
    const Tool& tool = tool_named(owner.second);
    for (Unit& unit : group_into_units(tool, std::move(share))) {
      units.push_back({&tool, owner.first, std::move(unit)});
    }
  }
  return units;
}

/// Anything may have been put in a tool's folder, so only a unit that shows its sign is its own.
Reach reach_in_pack(const Tool& tool, const Unit& unit) {
  const auto is_sign = [&](const UnitFile& file) { return tool.shows_sign(file.path.c_str()); };
  return std::ranges::any_of(unit.files, is_sign) ? reach_of(tool, unit, false) : Reach::same_class;
}

void require_folder(const std::string& folder) {
  const auto status = status_of(folder, Links::follow);
  if (!status) throw Error(ErrorCode::not_found, "there is no folder {}", folder);
  if (status->kind != FileStatus::Kind::folder) {
    throw Error(ErrorCode::invalid_argument, "{} is not a folder", folder);
  }
}

}  // namespace
}  // namespace detail

FileTally pack(const std::filesystem::path& folder, const std::filesystem::path& bundle,
               const PackOptions& options) {
  using namespace detail;
  require_folder(folder);
  auto [files, left_out] = list_files(tool_named(""), folder);
  std::error_code unrelated;
  const std::string own_path = std::filesystem::relative(absolute(bundle), folder, unrelated);
  std::erase_if(files, [&](const UnitFile& file) { return file.path == own_path; });
  for (const UnitFile& file : files) check_file_size(folder, file);

  const std::vector<OwnedUnit> units = units_by_owner(files);
  std::vector<std::optional<PackedUnit>> described(units.size());
  const SecretGuard secrets;
  parallel_for(units.size(), [&](std::size_t i) {
    const auto& [tool, root, unit] = units[i];
    described[i] = describe_unit(*tool, folder / root, unit, secrets);
    if (!described[i]) return;
    described[i]->root = root;
    if (tool->uses_ninja) described[i]->inputs = ninja_inputs(folder / root / unit.name);
  });

  Contents contents;
  FileTally packed;
  const HostFit fit(options.host_class.value_or(HostClass()));
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto& [tool, root, unit] = units[i];
    if (!described[i]) {
      left_out.push_back(root + unit.name);
      continue;
    }
    for (const PackedFile& file : described[i]->files) packed.add(file.size);
    const Reach reach = options.host_class ? reach_in_pack(*tool, unit) : Reach::any_host;
    if (tool->depends_on_path) described[i]->home = canonical(folder / root);
    contents.add(std::move(*described[i]), fit.class_for(reach));
  }
  if (!left_out.empty()) {
    warn("left out what is torn or is no regular file: {} of the items in {}, such as {}",
         format_count(left_out.size()), folder.string(), quote(left_out.front()));
  }

  if (contents.units.empty() && !options.save.force && !is_absent(bundle)) {
    throw Error(
        ErrorCode::not_found,
        "{} is left as it is: {} has nothing to pack; force it to replace the bundle all the same",
        shown_name(bundle.native()), folder.string());
  }
  write_bundle_to(bundle, options.save.url,
                  [&](const File& file) { write_contents(file, contents, options.save); });
  return packed;
}

}  // namespace preheat
