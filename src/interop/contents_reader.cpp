#include <algorithm>
#include <array>
#include <climits>

#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/interop/contents.hpp>

namespace preheat {
namespace detail {
namespace {

/// The parts of a key: `CLASS/PATH`.
struct PackedKey {
  std::string_view class_id;
  std::string_view path;

  explicit PackedKey(const BundledArtifact& row) {
    const std::string_view text = row.key_text();
    class_id = text.substr(0, text.find('/'));
    path = text.substr(std::min(class_id.size() + 1, text.size()));
  }
};

/// Throws unless the path names a file below the folder that it is joined to.
void require_inside(const Bundle& bundle, std::string_view path) {
  const std::string enclosed = fmt::format("/{}/", path);
  const auto has = [&](std::string_view part) { return enclosed.find(part) != std::string::npos; };
  if (path.size() >= PATH_MAX || has({"\0", 1}) || has("//") || has("/./") || has("/../")) {
    throw Error(ErrorCode::damaged, "{} holds {}, which is not a path inside a folder",
                bundle.name(), quote(path));
  }
}

template <class Record>
Record record_in(const Bundle& bundle, const BundledArtifact& row) try {
  return decode<Record>(row.metadata);
} catch (const Error& error) {
  throw Error(error.code(), "cannot read a {} in {}: {}", row.type, bundle.name(), error.what());
}

/// Nothing if a merge has put another unit's file in the place of one of its own.
std::optional<PackedUnit> recorded_unit(const Bundle& bundle, const BundledArtifact& record) {
  auto unit = record_in<PackedUnit>(bundle, record);
  unit.class_id = PackedKey(record).class_id;
  unit.compile_time = record.compile_time;
  for (PackedFile& file : unit.files) {
    require_inside(bundle, file.path);
    require_inside(bundle, unit.root + file.path);
    file.row =
        bundle.find(packed_file_type, fmt::format("{}/{}{}", unit.class_id, unit.root, file.path));
    if (file.row == nullptr || file.row->metadata.view() != file_metadata(file))
      return std::nullopt;
    file.size = file.row->size;
  }
  return unit.files.empty() ? std::nullopt : std::optional(std::move(unit));
}

/// Release 0.2.0 recorded neither tools nor units, and no checksum in a file's metadata.
std::vector<PackedUnit> inferred_units(const Bundle& bundle) {
  std::vector<const BundledArtifact*> rows;
  std::vector<std::string> paths;
  for (const BundledArtifact& row : bundle.artifacts(packed_file_type)) {
    if (row.metadata.size() > 1) continue;
    rows.push_back(&row);
    require_inside(bundle, paths.emplace_back(PackedKey(row).path));
  }
  const auto owner_of = find_owners(
      paths, {{&tool_named("inductor"), "inductor/"}, {&tool_named("triton"), "triton/"}});

  std::map<std::array<std::string, 3>, PackedUnit> units;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [tool, root] = owner_of(paths[i]);
    const std::string path = paths[i].substr(root.size());
    const std::string name = tool->unit_of(path).empty() ? path : tool->unit_of(path);
    const std::string class_id(PackedKey(*rows[i]).class_id);
    PackedUnit& unit = units[{class_id, root, name}];
    if (unit.files.empty()) {
      unit = {.tool = tool->name,
              .root = root,
              .name = name,
              .class_id = class_id,
              .is_inferred = true};
    }
    const Checksum place = checksum_of(encode(bundle.opened().fingerprint, rows[i]->offset));
    unit.files.push_back({{path, rows[i]->size, {}, !rows[i]->metadata.empty()}, place, rows[i]});
  }
  std::vector<PackedUnit> list;
  list.reserve(units.size());
  for (auto& [name, unit] : units) list.push_back(std::move(unit));
  return list;
}

}  // namespace

Contents read_contents(const Bundle& bundle) {
  if (!bundle.artifacts().empty() && bundle.artifacts(packed_file_type).empty()) {
    throw Error(
        ErrorCode::wrong_format,
        "{} holds artifacts and no cache folder; use it with preheat load or preheat convert",
        bundle.name());
  }
  Contents contents{.bundle = bundle, .units = inferred_units(bundle)};
  std::vector<const BundledArtifact*> records;
  for (const BundledArtifact& row : bundle.artifacts(packed_unit_type)) records.push_back(&row);
  const auto read = [&](const BundledArtifact* record) { return recorded_unit(bundle, *record); };
  std::ranges::move(parallel_filter_map(records, read), std::back_inserter(contents.units));

  for (const auto& [id, packed] : host_classes(bundle)) {
    if (packed.host_class) contents.classes[id] = *packed.host_class;
  }
  // After a merge, one environment may have several records.
  for (const BundledArtifact& row : bundle.artifacts(packed_environment_type)) {
    auto part = record_in<Environment>(bundle, row);
    Environment& whole = contents.environments.try_emplace(part.name(), part).first->second;
    whole.updated = std::max(whole.updated, part.updated);
    whole.unit_ids.merge(part.unit_ids);
  }
  return contents;
}

}  // namespace detail

std::map<std::string, PackedClass> host_classes(const Bundle& bundle) {
  using namespace detail;
  std::map<std::string, PackedClass> classes;
  for (const BundledArtifact& row : bundle.artifacts(packed_file_type)) {
    classes[std::string(PackedKey(row).class_id)].files.add(row.size);
  }
  for (const BundledArtifact& row : bundle.artifacts(packed_host_type)) {
    PackedClass& packed = classes[std::string(PackedKey(row).class_id)];
    auto [host_class, setup] = record_in<std::pair<HostClass, InductorSetup>>(bundle, row);
    packed.host_class = std::move(host_class);
    if (!setup.empty()) packed.setups.push_back(std::move(setup));
  }
  return classes;
}

}  // namespace preheat
