#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include <preheat/detail/bundle/amending.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/interop/contents.hpp>

namespace preheat::detail {
namespace {

std::string short_digest(std::string_view data) { return sha256(data).hex().substr(0, 16); }

/// Sorts a bundle's artifacts into those whose content it has already, and those to be read.
class ContentsWriter {
 public:
  explicit ContentsWriter(const Contents& contents) : contents_(contents) {
    for (const PackedUnit& unit : contents.units) {
      for (const PackedFile& file : unit.files) {
        if (file.row != nullptr && !unit.is_inferred) stored_.emplace(file.checksum, file.row);
      }
    }
    // Of two units with one path, the later is the newer.
    for (const PackedUnit& unit : std::views::reverse(contents.units)) add_unit(unit);
    for (const auto& [name, environment] : contents.environments) {
      const std::string record = encode(environment);
      add_record(packed_environment_type, join_path(name, short_digest(record)), record);
    }
    add_classes();
  }

  void write(const File& file, const SaveOptions& options) && {
    const Bundle* base = contents_.bundle ? &*contents_.bundle : nullptr;
    write_amended(file, base, kept_, std::move(added_), options);
  }

 private:
  void add_unit(const PackedUnit& unit) {
    class_ids_.insert(unit.class_id);
    for (const PackedFile& file : unit.files) add_file(unit, file);
    if (unit.is_inferred) return;
    const std::string name = checksum_of(encode(unit.tool, unit.root, unit.name)).hex();
    add_record(packed_unit_type, join_path(unit.class_id, name), encode(unit), unit.compile_time);
  }

  void add_file(const PackedUnit& unit, const PackedFile& file) {
    const std::string text = fmt::format("{}/{}{}", unit.class_id, unit.root, file.path);
    if (!is_first(packed_file_type, text)) return;
    if (file.row != nullptr && file.row->key_text() == text) {
      kept_.push_back(*file.row);
      return;
    }
    const Key key = text;
    if (const auto same = stored_.find(file.checksum); same != stored_.end()) {
      kept_.push_back({packed_file_type,
                       key.record(),
                       file_metadata(file),
                       {},
                       same->second->offset,
                       same->second->size});
    } else {
      const auto read = [&unit, &file, key] {
        const Bytes content = read_portably(tool_named(unit.tool), unit.folder, file);
        if (checksum_of(content.view()) == file.checksum)
          return Entry{key, content, file_metadata(file)};
        throw Error(ErrorCode::io, "{} changed while it was read",
                    join_path(unit.folder, file.path));
      };
      added_.push_back({packed_file_type, key, file.size, read});
    }
  }

  void add_record(ArtifactType type, const Key& key, const std::string& record,
                  std::chrono::nanoseconds compile_time = {}) {
    if (!is_first(type, key.text())) return;
    added_.push_back({type, key, 0, [=] { return Entry{key, {}, record, compile_time}; }});
  }

  /// With them go the artifacts that are no part of a folder.
  void add_classes() {
    if (contents_.bundle) {
      for (const BundledArtifact& row : contents_.bundle->artifacts()) {
        const std::string class_id(row.key_text().substr(0, row.key_text().find('/')));
        const bool is_used_class = row.type == packed_host_type && class_ids_.contains(class_id);
        if (is_used_class) described_.insert(class_id);
        if (is_used_class || !row.type.name().starts_with("packed_")) kept_.push_back(row);
      }
    }
    for (const auto& [id, host_class] : contents_.classes) {
      if (!class_ids_.contains(id) || described_.contains(id)) continue;
      const std::string record = encode(std::pair(host_class, InductorSetup()));
      add_record(packed_host_type, join_path(id, short_digest(record)), record);
    }
  }

  bool is_first(ArtifactType type, std::string_view key) {
    return names_.insert(join_path(type.name(), key)).second;
  }

  const Contents& contents_;
  std::unordered_map<Checksum, const BundledArtifact*> stored_;
  std::unordered_set<std::string> names_;
  std::set<std::string> class_ids_;
  std::set<std::string> described_;
  std::vector<BundledArtifact> kept_;
  std::vector<BundleItem> added_;
};

}  // namespace

void write_contents(const File& file, const Contents& contents, const SaveOptions& options) {
  ContentsWriter(contents).write(file, options);
}

}  // namespace preheat::detail
