#include <algorithm>
#include <unordered_map>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/run/bundle_update.hpp>
#include <preheat/detail/run/publisher.hpp>

namespace preheat::detail {
namespace {

/// A unit on its way into the bundle.
struct Offered {
  const Findings* findings;
  const FoundUnit* found;
  /// Read only if the bundle may need it. Nothing if it is torn.
  std::optional<PackedUnit> packed{};
  bool was_read = false;

  const Tool& tool() const { return *findings->folder.tool; }
  Checksum id() const { return PackedUnit{.tool = tool().name, .name = found->unit.name}.id(); }
};

void read_units(const std::vector<Offered*>& wanted) {
  const SecretGuard secrets;
  std::vector<std::optional<Error>> refusals(wanted.size());
  parallel_for(wanted.size(), [&](std::size_t i) {
    Offered& offered = *wanted[i];
    if (std::exchange(offered.was_read, true)) return;
    const ToolFolder& folder = offered.findings->folder;
    try {
      offered.packed = describe_unit(offered.tool(), folder.path, offered.found->unit, secrets);
    } catch (const Error& error) {
      refusals[i] = error;
      const bool holds_secret = error.code() == ErrorCode::invalid_argument;
      if (holds_secret && !folder.is_chosen)
        remove_unit(offered.tool(), folder.path, offered.found->unit);
    }
    if (!offered.packed) return;
    offered.packed->root = offered.tool().name + "/";
    offered.packed->is_vouched = offered.found->is_vouched;
    offered.packed->compile_time = offered.found->compile_time;
  });
  for (const auto& refusal : refusals) {
    if (refusal) throw Error(refusal->code(), "{}", refusal->what());
  }
}

/// The bundle's files, and those of ours that were made here. What was only served here may have
/// been dropped since, on purpose.
PackedUnit sum_of(const PackedUnit& theirs, PackedUnit ours, const ServedUnit& served) {
  std::erase_if(ours.files, [&](const PackedFile& file) {
    return std::ranges::count(served.files, file.path, &UnitFile::path) != 0 ||
           std::ranges::count(theirs.files, file.path, &PackedFile::path) != 0;
  });
  ours.files.insert(ours.files.end(), theirs.files.begin(), theirs.files.end());
  std::ranges::sort(ours.files, {}, &PackedFile::path);
  return ours;
}

/// Puts the offered units into one state of a bundle's contents.
class Amendment {
 public:
  Amendment(const Plan& plan, Contents& contents) : plan_(plan), contents_(contents) {
    for (std::size_t i = 0; i < contents.units.size(); ++i)
      positions_.emplace(contents.units[i].id(), i);
  }

  /// Returns false if the contents need no change.
  bool apply(std::vector<Offered>& offers, std::set<std::string>& own_environments) {
    std::vector<Offered*> wanted;
    for (Offered& offered : offers) {
      if (offered.found->is_new || versions_of(offered).empty()) wanted.push_back(&offered);
    }
    read_units(wanted);
    for (const Offered* offered : wanted) {
      if (offered->packed) put(*offered);
    }
    const bool is_changed = note_environments(offers, own_environments) || added_.count > 0;
    std::erase_if(contents_.units, [](const PackedUnit& unit) { return unit.files.empty(); });
    return is_changed;
  }

  const FileTally& added() const { return added_; }

 private:
  /// The bundle's versions of the unit that serve the host that offers it.
  std::vector<PackedUnit*> versions_of(const Offered& offered) {
    const HostFit fit(offered.findings->host_class);
    std::vector<PackedUnit*> versions;
    for (auto [at, end] = positions_.equal_range(offered.id()); at != end; ++at) {
      PackedUnit& unit = contents_.units[at->second];
      const auto host_class = contents_.classes.find(unit.class_id);
      const bool serves = unit.class_id == any_host_id || (host_class != contents_.classes.end() &&
                                                           fit.accepts(host_class->second));
      if (serves && !unit.files.empty()) versions.push_back(&unit);
    }
    return versions;
  }

  void put(const Offered& offered) {
    PackedUnit unit = *offered.packed;
    const std::vector<PackedUnit*> versions = versions_of(offered);
    const bool is_additive = !plan_.refreshes && matches_any(offered.tool().additive, unit.name);
    for (const PackedUnit* old : versions) {
      if (is_additive && old->is_vouched)
        unit = sum_of(*old, std::move(unit), offered.found->served);
      if (old->version() == unit.version() && (old->is_vouched || !unit.is_vouched)) return;
    }
    for (PackedUnit* old : versions) old->files.clear();
    for (const PackedFile& file : unit.files) {
      if (file.row == nullptr) added_.add(file.size);
    }
    const Reach reach = offered.found->is_for_any_cpu
                            ? Reach::same_system
                            : reach_of(offered.tool(), offered.found->unit, unit.is_vouched);
    positions_.emplace(unit.id(), contents_.units.size());
    contents_.add(std::move(unit), HostFit(offered.findings->host_class).class_for(reach));
  }

  /// A run that adds nothing creates no environment, but adds the units it used to an existing one.
  bool note_environments(const std::vector<Offered>& offers, std::set<std::string>& own) {
    std::map<Variables, std::set<Checksum>> ids_by_facts;
    for (const Offered& offered : offers) {
      if (!versions_of(offered).empty()) ids_by_facts[offered.found->facts].insert(offered.id());
    }
    bool is_changed = false;
    for (auto& [facts, ids] : ids_by_facts) {
      const Environment fresh{facts, plan_.host_class.host};
      if (added_.count == 0 && !contents_.environments.contains(fresh.name())) continue;
      const auto [found, is_new] = contents_.environments.try_emplace(fresh.name(), fresh);
      Environment& environment = found->second;
      const std::size_t before = environment.unit_ids.size();
      environment.unit_ids.merge(ids);
      absorb_earlier_names(environment, own);
      if (is_new) own.insert(fresh.name());
      if (added_.count == 0 && environment.unit_ids.size() == before) continue;
      environment.updated = std::chrono::system_clock::now().time_since_epoch();
      is_changed = true;
    }
    return is_changed;
  }

  void absorb_earlier_names(Environment& environment, const std::set<std::string>& own) {
    for (const std::string& name : own) {
      const auto earlier = contents_.environments.find(name);
      if (earlier == contents_.environments.end() || &earlier->second == &environment ||
          !std::ranges::includes(environment.facts, earlier->second.facts)) {
        continue;
      }
      environment.unit_ids.merge(earlier->second.unit_ids);
      contents_.environments.erase(earlier);
    }
  }

  const Plan& plan_;
  Contents& contents_;
  std::unordered_multimap<Checksum, std::size_t> positions_;
  FileTally added_;
};

void note_published(const std::vector<Offered>& offers) {
  std::map<const Findings*, ServedUnits> by_folder;
  for (const Offered& offered : offers) {
    if (!offered.packed) continue;
    const Unit& unit = offered.found->unit;
    by_folder[offered.findings][unit.name] = {offered.packed->version(), unit.files,
                                              offered.found->compile_time, true};
  }
  for (const auto& [findings, units] : by_folder) {
    try {
      findings->folder.note_served(units);
    } catch (const Error& error) {
      log(LogLevel::info, "{}", error.what());  // The next update only compares them again.
    }
  }
}

/// Differs when the new units do. All zeros if there are none.
Checksum state_of_new_units(const std::vector<Findings>& all) {
  std::string state;
  for (const Findings& findings : all) {
    for (const FoundUnit& found : findings.units) {
      if (found.is_new) state += encode(findings.folder.path, found.unit.files);
    }
  }
  return state.empty() ? Checksum() : checksum_of(state);
}

}  // namespace

FileTally Publisher::publish(const Progress& progress) {
  if (refusal_) throw Error(refusal_->code(), "{}", refusal_->what());
  const Time began = std::chrono::system_clock::now();
  publish(find_work(plan_), progress);
  forget_earlier_runs(plan_, began);
  return added_;
}

void Publisher::publish_if_quiet(const Progress& progress) {
  if (refusal_) return;
  const std::vector<Findings> findings = find_work(plan_);
  const Checksum state = state_of_new_units(findings);
  const bool is_quiet = std::exchange(last_seen_, state) == state;
  if (state == Checksum() || !is_quiet || state == last_published_) return;
  try {
    publish(findings, progress);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_argument) refusal_ = error;
    throw;
  }
  // Torn units stay new.
  last_published_ = state;
}

bool Publisher::has_unpublished_units() const {
  return state_of_new_units(find_work(plan_)) != Checksum();
}

void Publisher::publish(const std::vector<Findings>& all, const Progress& progress) {
  std::vector<Offered> offers;
  for (const Findings& findings : all) {
    for (const FoundUnit& found : findings.units) offers.push_back({&findings, &found});
  }
  if (offers.empty()) return;

  const Trust trust = Trust::in_keys(plan_.trusted);
  FileTally added;
  const auto change = [&](Contents& contents) {
    Amendment amendment(plan_, contents);
    const bool is_changed = amendment.apply(offers, own_environments_);
    added = amendment.added();
    return is_changed;
  };
  const UrlOptions url{options_.url.cache_dir, progress};
  // A full hit needs no turn, and so no right to write.
  if (state_of_new_units(all) == Checksum() && !is_absent(bundle_)) {
    if (Contents latest = read_contents(Bundle(bundle_, trust, url)); !change(latest)) return;
  }
  update_bundle(bundle_, trust, {options_.level, options_.signer, progress, false, url}, change);
  added_.count += added.count;
  added_.size += added.size;
  note_published(offers);
}

}  // namespace preheat::detail
