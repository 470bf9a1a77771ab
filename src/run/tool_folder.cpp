#include <sys/statvfs.h>

#include <algorithm>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/record_file.hpp>
#include <preheat/detail/interop/staging.hpp>
#include <preheat/detail/run/tool_folder.hpp>
#include <preheat/detail/run/workspace.hpp>

namespace preheat::detail {
namespace {

/// What the folder was last filled from.
struct FillStamp {
  Checksum bundle{};
  /// Files are not synced, so a loss of power may have emptied some.
  std::string boot{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & bundle & boot;
  }
};

std::string note_path(const ToolFolder& folder, std::string_view kind) {
  return fmt::format("{}/.preheat-{}-{}.{}", folder.path, folder.tool->name, folder.workspace_id,
                     kind);
}

bool has_lost_data(const std::string& folder, const ServedUnit& unit) {
  return std::ranges::any_of(unit.files, [&](const UnitFile& before) {
    const auto now = examine_file(folder, before.path);
    return !now ||
           (now->size < before.size && (now->size == 0 || now->modified == before.modified));
  });
}

/// Filling a volume to its end would break the program, or others.
void require_room(const File& folder, const std::vector<Placement>& placements) {
  constexpr std::uint64_t block = 4096;
  std::uint64_t needed = 0;
  for (const auto& [unit, prefix] : placements) needed += unit->size() + block * unit->files.size();
  struct statvfs volume{};
  if (fstatvfs(folder.descriptor(), &volume) != 0 || volume.f_blocks == 0) return;
  const std::uint64_t free = volume.f_bavail * volume.f_frsize;
  if (free >= needed + std::min<std::uint64_t>(needed, 256 << 20)) return;
  throw Error(ErrorCode::io, "{} has {} free, too little for files of {}", folder.path(),
              format_size(free), format_size(needed));
}

std::vector<std::string> paths_of(const PackedUnit& unit) {
  std::vector<std::string> paths(unit.files.size());
  std::ranges::transform(unit.files, paths.begin(), &PackedFile::path);
  return paths;
}

/// One pass that makes a folder's units those of a bundle.
class Filling {
 public:
  Filling(const ToolFolder& folder, Source& source, bool distrusts_files)
      : folder_(folder), wanted_(source.units_of(*folder.tool)), served_(folder.served()) {
    for (const auto& [name, unit] : wanted_) {
      const auto before = served_.find(name);
      if (before == served_.end() || before->second.version != unit->version() ||
          (distrusts_files && has_lost_data(folder.path, before->second))) {
        placements_.push_back({unit});
      }
    }
  }

  ServedUnits run(const File& held, Source& source, const Progress& progress) {
    const auto is_dropped = [&](const auto& unit) { return !wanted_.contains(unit.first); };
    if (placements_.empty() && std::ranges::none_of(served_, is_dropped)) return std::move(served_);

    const std::vector<Unit> present = find_units(*folder_.tool, folder_.path);
    if (folder_.is_chosen) spare_users_units(present);
    std::optional<Staging> staging;
    if (!placements_.empty()) {
      require_room(held, placements_);
      staging.emplace(held, *source.contents().bundle, placements_, progress);
    }
    remove_outdated(present);
    std::erase_if(served_, is_dropped);
    if (staging) commit(*staging);
    return std::move(served_);
  }

  bool has_written() const { return !placements_.empty(); }

 private:
  void spare_users_units(const std::vector<Unit>& present) {
    std::erase_if(placements_, [&](const Placement& placement) {
      const std::string& name = placement.unit->name;
      return !served_.contains(name) && std::ranges::binary_search(present, name, {}, &Unit::name);
    });
  }

  void remove_outdated(const std::vector<Unit>& present) const {
    std::set<std::string_view> replaced;
    for (const Placement& placement : placements_) replaced.insert(placement.unit->name);
    // The bundle may have lost a live run's units by being copied over.
    const bool spares_own_work = !folder_.is_chosen && live_runs_in(parent_of(folder_.path)) > 1;
    for (const Unit& unit : present) {
      const auto before = served_.find(unit.name);
      if (replaced.contains(unit.name)) {
        const Unit outdated = folder_.is_chosen ? Unit{unit.name, before->second.files} : unit;
        remove_unit(*folder_.tool, folder_.path, outdated, paths_of(*wanted_.at(unit.name)));
      } else if (before != served_.end() && !wanted_.contains(unit.name) && !folder_.is_chosen) {
        // One that has changed since it was served is this machine's own work.
        const bool stays =
            before->second.files != unit.files || (spares_own_work && before->second.was_made_here);
        if (!stays) remove_unit(*folder_.tool, folder_.path, unit);
      }
    }
  }

  void commit(const Staging& staging) {
    staging.commit();
    for (std::size_t i = 0; i < placements_.size(); ++i) {
      const PackedUnit& packed = *placements_[i].unit;
      const Unit& unit = staging.units()[i];
      served_[unit.name] = {packed.version(), unit.files, packed.compile_time};
      // Release 0.2.0 packed torn units too.
      if (packed.is_inferred && !is_whole(*folder_.tool, folder_.path, unit)) {
        remove_unit(*folder_.tool, folder_.path, unit);
      }
    }
  }

  const ToolFolder& folder_;
  std::map<std::string, const PackedUnit*> wanted_;
  ServedUnits served_;
  std::vector<Placement> placements_;
};

}  // namespace

bool ToolFolder::was_ever_filled() const { return exists(note_path(*this, "units")); }

bool ToolFolder::fill(Source& source, const Progress& progress) const {
  std::optional<FillStamp> stamp;
  const auto is_level = [&] {
    stamp = read_record<FillStamp>(note_path(*this, "stamp"));
    return stamp && stamp->bundle == source.fingerprint() && stamp->boot == boot_id();
  };
  if (is_level()) return false;
  const File held = lock_folder(path, progress);
  if (is_level()) return false;

  Filling filling(*this, source, !stamp || stamp->boot != boot_id());
  remove_file(note_path(*this, "stamp"));
  const ServedUnits units = filling.run(held, source, progress);
  write_record(note_path(*this, "units"), units);
  write_record(note_path(*this, "stamp"), FillStamp{source.fingerprint(), boot_id()});
  return filling.has_written();
}

ServedUnits ToolFolder::served() const {
  return read_record<ServedUnits>(note_path(*this, "units")).value_or(ServedUnits());
}

void ToolFolder::note_served(const ServedUnits& units) const {
  const File held = lock_folder(path);
  ServedUnits all = units;
  all.merge(served());
  // The bundle may yet be put back as it was, and must then be compared with these too.
  write_record(note_path(*this, "stamp"), FillStamp{checksum_of(random_name()), boot_id()});
  write_record(note_path(*this, "units"), all);
}

void ToolFolder::discard(const std::set<std::string>& names) const {
  if (names.empty() || !exists(path)) return;
  const File held = lock_folder(path);
  remove_file(note_path(*this, "stamp"));
  for (const Unit& unit : find_units(*tool, path)) {
    if (names.contains(unit.name)) remove_unit(*tool, path, unit);
  }
}

}  // namespace preheat::detail
