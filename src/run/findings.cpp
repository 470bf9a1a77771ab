#include <algorithm>
#include <deque>
#include <filesystem>

#include <preheat/detail/run/findings.hpp>
#include <preheat/detail/run/workspace.hpp>

namespace preheat::detail {
namespace {

/// What the hook said of a unit.
struct UnitReport {
  bool is_this_runs = false;
  bool was_compiled = false;
  bool is_for_any_cpu = false;
  std::chrono::nanoseconds compile_time{};
  const Variables* facts = nullptr;
};

struct FolderReports {
  Variables class_variables{};
  /// When the earliest run that worked in the folder began.
  std::chrono::nanoseconds since = std::chrono::nanoseconds::max();
  std::map<std::string, UnitReport> units{};
};

/// By tool and path.
using Reports = std::map<std::pair<std::string, std::string>, FolderReports>;

std::vector<std::string> swept_runs(const Plan& plan) {
  const std::string folder = join_path(plan.workspace(), "unpublished");
  std::vector<std::string> runs = list_folder(folder);
  for (std::string& run : runs) run = join_path(folder, run);
  return runs;
}

void add_reports(Reports& reports, const Plan& plan, const Journal& journal, bool is_this_run) {
  const auto add_folder = [&](const std::string& tool, const std::string& path,
                              const Variables& variables) {
    FolderReports& folder = reports[{tool, path}];
    folder.class_variables = variables;
    folder.since = std::min(folder.since, plan.started);
  };
  for (const std::string& tool : plan.tools) {
    add_folder(tool, plan.own_folder(tool_named(tool)).path, plan.host_class.variables);
  }
  for (const auto& [tool, path, variables] : journal.folders) add_folder(tool, path, variables);

  for (const Journal::Event& event : journal.events) {
    const auto folder = reports.find({event.tool, event.folder});
    if (event.unit.empty() || folder == reports.end()) continue;
    UnitReport& report = folder->second.units[event.unit];
    report.is_this_runs |= is_this_run;
    report.was_compiled |= event.did == Journal::Event::Did::compiled;
    report.is_for_any_cpu |= event.is_for_any_cpu;
    report.compile_time = std::max(report.compile_time, event.compile_time);
    report.facts = &journal.facts;
  }
}

bool may_be_saved_unreported(const ToolFolder& folder, const Unit& unit,
                             std::chrono::nanoseconds since) {
  const Tool& tool = *folder.tool;
  if (tool.hook >= Hook::vouches && !matches_any(tool.measurements, unit.files.front().path))
    return false;
  return !folder.is_chosen || unit.modified() >= since;
}

std::vector<FoundUnit> units_to_offer(const Plan& plan, const ToolFolder& folder,
                                      const FolderReports& reports, const Variables& facts) {
  std::vector<Unit> units = find_units(*folder.tool, folder.path);
  ServedUnits served = units.empty() ? ServedUnits() : folder.served();
  std::vector<FoundUnit> offered;
  for (Unit& unit : units) {
    const auto known = reports.units.find(unit.name);
    const bool is_reported = known != reports.units.end();
    if (!is_reported && !may_be_saved_unreported(folder, unit, reports.since)) continue;
    const UnitReport report = is_reported ? known->second : UnitReport{.facts = &facts};
    ServedUnit& before = served[unit.name];
    // A bundle that is copied over in mid-run must get this run's units again.
    const bool is_this_runs =
        report.is_this_runs || (before.was_made_here && unit.modified() >= plan.started);
    // A hit writes Ninja's commands again, with this machine's paths.
    const bool is_only_touched =
        folder.tool->uses_ninja && !before.files.empty() && !report.was_compiled;
    const bool is_new = before.files != unit.files && !is_only_touched;
    if (!is_new && !is_this_runs) continue;
    const auto compile_time = std::max(report.compile_time, before.compile_time);
    // Measurements count as vouched for, since only the hook points a tool at their folder.
    offered.push_back({std::move(unit), std::move(before),
                       is_reported || folder.tool->hook >= Hook::vouches, report.is_for_any_cpu,
                       compile_time, *report.facts, is_new});
  }
  return offered;
}

}  // namespace

std::vector<Findings> find_work(const Plan& plan) {
  std::vector<std::string> others;
  if (!plan.refreshes) {
    others = swept_runs(plan);
    std::ranges::move(runs_in(plan.workspace()), std::back_inserter(others));
    std::erase(others, plan.run_folder);
  }
  Reports reports;
  std::deque<Journal> journals;
  for (const std::string& run : others) {
    const auto other = Plan::read(run);
    if (other && !other->refreshes)
      add_reports(reports, *other, journals.emplace_back(Journal::read(run)), false);
  }
  const Journal& own = journals.emplace_back(Journal::read(plan.run_folder));
  add_reports(reports, plan, own, true);

  std::vector<Findings> all;
  for (const auto& [name, of_folder] : reports) {
    Findings findings{plan.folder_at(tool_named(name.first), name.second),
                      {plan.host_class.host, of_folder.class_variables}};
    findings.units = units_to_offer(plan, findings.folder, of_folder, own.facts);
    if (!findings.units.empty()) all.push_back(std::move(findings));
  }
  return all;
}

void forget_earlier_runs(const Plan& plan, Time time) {
  if (plan.refreshes) return;
  for (const std::string& run : swept_runs(plan)) {
    const auto status = status_of(run, Links::refuse);
    if (std::error_code harmless; status && status->modified < time)
      std::filesystem::remove_all(run, harmless);
  }
}

}  // namespace preheat::detail
