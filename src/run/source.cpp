#include <filesystem>

#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/run/source.hpp>

namespace preheat::detail {
namespace {

bool lacks_hook(const PackedUnit& unit) {
  return !unit.is_vouched && tool_named(unit.tool).hook == Hook::completes_keys;
}

/// Release 0.2.0 had no hook, so its Inductor entries could never hit. A packed folder's may.
bool can_hit(const PackedUnit& unit) { return !unit.is_inferred || !lacks_hook(unit); }

}  // namespace

Source::Source(std::string path, std::string name, Trust trust, const HostClass& here)
    : path_(std::move(path)), name_(std::move(name)), trust_(std::move(trust)), fit_(here) {
  const auto status = status_of(path_, Links::follow);
  if (status && status->kind != FileStatus::Kind::file) {
    // Opening a named pipe could wait for ever. One from a shell's `<(...)` has its writer.
    if (std::error_code nameless; !std::filesystem::canonical(path_, nameless).empty()) {
      throw Error(ErrorCode::invalid_argument, "{} is not a regular file", path_);
    }
    is_piped_ = true;
    contents();
    return;
  }
  const File file = File::open(path_, File::Access::read);
  const Bytes start = file.read_at(0, BundleHeader::size);
  fingerprint_ = BundleHeader::read(start.view(), file.status().size, name_).tail_checksum;
}

const Contents& Source::contents() {
  if (contents_) return *contents_;
  if (path_.empty()) return contents_.emplace();
  contents_ = read_contents(Bundle::from_copy(path_, name_, trust_));
  // The file may have been replaced since its header was read.
  fingerprint_ = contents_->bundle->opened().fingerprint;
  return *contents_;
}

std::map<std::string, const PackedUnit*> Source::units_of(const Tool& tool) {
  std::map<std::string, const PackedUnit*> units;
  for (const PackedUnit* unit : fit_.units_in(contents())) {
    if (unit->tool == tool.name && can_hit(*unit)) units[unit->name] = unit;
  }
  return units;
}

Offer Source::offer() {
  Offer offer{.gaps = fit_.gaps_in(contents())};
  offer.fingerprint = fingerprint_;
  for (const PackedUnit* unit : fit_.units_in(contents())) {
    if (!can_hit(*unit)) continue;
    offer.tools.insert(unit->tool);
    for (const PackedFile& file : unit->files) offer.files.add(file.size);
  }
  for (const PackedUnit& unit : contents().units) {
    if (lacks_hook(unit)) offer.unvouched.insert(unit.tool);
  }
  for (const auto& [name, environment] : contents().environments) {
    offer.environments.push_back({environment.facts, environment.host, environment.updated});
  }
  return offer;
}

}  // namespace preheat::detail
