#include <algorithm>
#include <map>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/interop/shared_object.hpp>
#include <preheat/detail/interop/unit.hpp>

namespace preheat::detail {
namespace {

UnitFile as_unit_file(std::string path, const FileStatus& status) {
  return {std::move(path), status.size, status.modified.time_since_epoch(),
          (status.permissions & 0100) != 0};
}

void list_into(Listing& listing, const Tool& tool, const std::string& folder,
               const std::string& path) {
  using Kind = FileStatus::Kind;
  const std::string place = join_path(folder, path);
  const auto status = status_of(place, Links::refuse);
  if (!status || tool.is_scratch(last_part_of(path), status->kind == Kind::folder)) return;
  if (status->kind == Kind::file) {
    listing.files.push_back(as_unit_file(path, *status));
  } else if (status->kind != Kind::folder) {
    listing.irregular.push_back(path);
  } else {
    for (const std::string& name : list_folder(place)) {
      list_into(listing, tool, folder, join_path(path, name));
    }
  }
}

}  // namespace

std::chrono::nanoseconds Unit::modified() const {
  return std::ranges::max(files, {}, &UnitFile::modified).modified;
}

std::optional<UnitFile> examine_file(const std::string& folder, const std::string& path) {
  const auto status = status_of(join_path(folder, path), Links::refuse);
  if (!status || status->kind != FileStatus::Kind::file) return std::nullopt;
  return as_unit_file(path, *status);
}

Listing list_files(const Tool& tool, const std::string& folder) {
  const std::vector<std::string> names = list_folder(folder);
  std::vector<Listing> parts(names.size());
  parallel_for(names.size(), [&](std::size_t i) { list_into(parts[i], tool, folder, names[i]); });
  Listing all;
  for (Listing& part : parts) {
    std::ranges::move(part.files, std::back_inserter(all.files));
    std::ranges::move(part.irregular, std::back_inserter(all.irregular));
  }
  return all;
}

std::vector<Unit> group_into_units(const Tool& tool, std::vector<UnitFile> files) {
  std::ranges::sort(files, {}, &UnitFile::path);
  std::map<std::string, std::vector<UnitFile>> by_unit;
  for (UnitFile& file : files) by_unit[tool.unit_of(file.path)].push_back(std::move(file));
  by_unit.erase("");
  std::vector<Unit> units;
  units.reserve(by_unit.size());
  for (auto& [name, members] : by_unit) units.push_back({name, std::move(members)});
  return units;
}

bool is_whole(const Tool& tool, const std::string& folder, const Unit& unit) {
  const auto is_cut = [&](const UnitFile& file) {
    return file.path.ends_with(".so") && is_cut_short(join_path(folder, file.path));
  };
  return std::ranges::none_of(unit.files, is_cut) &&
         (tool.is_whole == nullptr || tool.is_whole(folder, unit));
}

Reach reach_of(const Tool& tool, const Unit& unit, bool is_vouched) {
  if (tool.hook == Hook::completes_keys && !is_vouched) return Reach::same_class;
  for (const auto& [pattern, reach] : tool.exceptions) {
    for (const UnitFile& file : unit.files) {
      if (matches_any({pattern}, std::string(last_part_of(file.path)))) return reach;
    }
  }
  return tool.reach;
}

Bytes read_portably(const Tool& tool, const std::string& folder, const UnitFile& file) {
  const Bytes content =
      File::open(join_path(folder, file.path), File::Access::read_quietly).contents();
  return tool.relocate != nullptr && tool.is_head(file.path) ? tool.relocate(content, "") : content;
}

void remove_unit(const Tool& tool, const std::string& folder, const Unit& unit,
                 const std::vector<std::string>& spared) {
  for (const UnitFile& file : unit.files) {
    if (tool.is_head(file.path)) remove_file(join_path(folder, file.path));
  }
  for (const UnitFile& file : unit.files) {
    if (std::ranges::count(spared, file.path) == 0) remove_file(join_path(folder, file.path));
  }
}

}  // namespace preheat::detail
