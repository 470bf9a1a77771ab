#include <algorithm>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/run/account.hpp>
#include <preheat/detail/run/workspace.hpp>
#include <preheat/detail/store/counters.hpp>

namespace preheat::detail {
namespace {

using WorkByTool = std::map<std::string, ToolWork>;
using Did = Journal::Event::Did;

constexpr const char* lost_hook =
    "it ran without preheat's hook, as after python -I or a reset of PYTHONPATH";

/// How much of a run's work has been dealt with.
struct Settled {
  WorkByTool counted{};
  WorkByTool said{};
  std::set<std::string> troubles_said{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & counted & said & troubles_said;
  }
};

/// A unit counts once, however many processes use it, and is not reused by the run that made it.
WorkByTool reported_work(const Plan& plan, const Journal& journal) {
  WorkByTool work;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Journal::Event& event : journal.events) {
    if (event.did == Did::compiled || event.did == Did::made) seen.emplace(event.tool, event.unit);
    if (event.did == Did::compiled) ++work[event.tool].compiles[event.noun];
  }
  std::map<std::string, ServedUnits> served;
  for (const Journal::Event& event : journal.events) {
    if (event.did != Did::reused || !seen.emplace(event.tool, event.unit).second) continue;
    ++work[event.tool].reused;
    const auto [units, is_new] = served.try_emplace(event.tool + event.folder);
    const bool is_timed = event.compile_time.count() != 0;
    if (is_new && !is_timed)
      units->second = plan.folder_at(tool_named(event.tool), event.folder).served();
    work[event.tool].time_saved +=
        is_timed ? event.compile_time : units->second[event.unit].compile_time;
  }
  return work;
}

std::uint64_t units_written_in(const ToolFolder& folder, std::chrono::nanoseconds since) {
  std::vector<Unit> units = find_units(*folder.tool, folder.path);
  std::erase_if(units, [&](const Unit& unit) { return unit.modified() < since; });
  if (units.empty()) return 0;
  ServedUnits served = folder.served();
  return std::ranges::count_if(units, [&](const Unit& unit) {
    const ServedUnit& before = served[unit.name];
    return before.files != unit.files || before.was_made_here;
  });
}

/// Adds what tools wrote and did not report. Notes a lost hook if their keys need it.
void add_unreported_work(const Plan& plan, Journal& journal, Search search, WorkByTool& work) {
  for (const std::string& name : plan.tools) {
    const Tool& tool = tool_named(name);
    const bool needs_hook = tool.hook == Hook::completes_keys;
    std::set<std::string> paths;
    if (needs_hook) paths.insert(plan.unhooked_folder(tool));
    const bool searches = search >= (needs_hook ? Search::for_a_lost_hook : Search::everywhere);
    if (searches && std::ranges::count(journal.events, name, &Journal::Event::tool) == 0) {
      // Where the hook would have reported, what has changed is another run's work.
      if (!needs_hook && !tool.variable.empty()) paths.insert(plan.own_folder(tool).path);
      for (const Journal::Folder& folder : journal.folders) {
        if (folder.tool == name) paths.insert(folder.path);
      }
    }
    std::uint64_t count = 0;
    for (const std::string& path : paths)
      count += units_written_in(plan.folder_at(tool, path), plan.started);
    if (count == 0) continue;
    work[name].compiles["unit"] += count;
    if (needs_hook) journal.troubles.try_emplace(name, lost_hook);
  }
}

std::uint64_t beyond(std::uint64_t now, std::uint64_t before) {
  return now - std::min(now, before);
}

void count_new_work(const Plan& plan, const WorkByTool& work, WorkByTool& counted) {
  if (plan.counts_folder.empty()) return;
  Counters counters(CacheFolder{plan.counts_folder, plan.counts_folder_is_private}, true);
  for (const auto& [tool, now] : work) {
    ToolWork& before = counted[tool];
    counters.add(ArtifactType(lower_case(tool)), Tier::local,
                 {.hits = beyond(now.reused, before.reused),
                  .misses = beyond(now.compiled(), before.compiled()),
                  .time_saved = std::max(now.time_saved - before.time_saved, {})});
    if (now.compiled() >= before.compiled()) before = now;
  }
}

void say_new_work(const Plan& plan, const Journal& journal, const Account& account,
                  Settled& settled) {
  for (const auto& [tool, trouble] : journal.troubles) {
    if (!settled.troubles_said.insert(tool).second) continue;
    const bool is_cold = tool_named(tool).hook == Hook::completes_keys;
    warn("nothing of {}'s is {}saved: {}", tool, is_cold ? "served or " : "", trouble);
  }
  std::vector<std::string> phrases;
  for (const auto& [tool, now] : account.tools) {
    for (const auto& [noun, count] : now.compiles) {
      std::uint64_t& said = settled.said[tool].compiles[noun];
      if (count <= said || journal.troubles.contains(tool)) continue;
      const std::string what = fmt::format("{} {}", tool, noun);
      phrases.push_back(counted(count - std::exchange(said, count), what, what + "s"));
    }
  }
  if (phrases.empty() || plan.cause_was_said) return;
  warn("compiled {}: {}", fmt::join(phrases, ", "), account.cause);
}

}  // namespace

std::uint64_t ToolWork::compiled() const {
  std::uint64_t total = 0;
  for (const auto& [noun, count] : compiles) total += count;
  return total;
}

std::uint64_t Account::compiled() const {
  std::uint64_t total = 0;
  for (const auto& [tool, work] : tools) total += work.compiled();
  return total;
}

std::string Account::report() const {
  using Json = nlohmann::ordered_json;
  const auto as_json = [](const ToolWork& work) {
    return Json{{"compiled", work.compiled()},
                {"reused", work.reused},
                {"seconds_saved", std::chrono::duration<double>(work.time_saved).count()}};
  };
  ToolWork all{.compiles = {{"", compiled()}}};
  Json by_tool = Json::object();
  for (const auto& [tool, work] : tools) {
    by_tool[tool] = as_json(work);
    all.reused += work.reused;
    all.time_saved += work.time_saved;
  }
  Json json = as_json(all);
  json["cause"] = cause.empty() ? Json() : Json(cause);
  json["environment"] = facts;
  json["tools"] = by_tool;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string Account::unknown_report() {
  auto json = nlohmann::ordered_json::parse(Account().report());
  for (const char* count : {"compiled", "reused", "seconds_saved"}) json[count] = nullptr;
  return json.dump(2) + "\n";
}

Account settle(const Plan& plan, const SettleOptions& options) {
  const File held = lock_folder(plan.run_folder);
  Journal journal = Journal::read(plan.run_folder);
  // A tool that the hook only watches is served and saved without it.
  std::erase_if(journal.troubles,
                [](const auto& of) { return tool_named(of.first).hook < Hook::vouches; });
  Account account{.tools = reported_work(plan, journal), .facts = journal.facts};
  add_unreported_work(plan, journal, options.search, account.tools);
  if (account.compiled() > 0) account.cause = likely_cause(plan, journal, account.tools);

  const std::string path = join_path(plan.run_folder, "settled");
  Settled settled = read_record<Settled>(path).value_or(Settled());
  const std::string before = encode(settled);
  count_new_work(plan, account.tools, settled.counted);
  if (options.says) say_new_work(plan, journal, account, settled);
  try {
    if (encode(settled) != before) write_record(path, settled);
  } catch (const Error& error) {
    log(LogLevel::debug, "{}", error.what());
  }
  for (const std::string& tool : plan.tools) account.tools.try_emplace(tool);
  return account;
}

void settle_all(const std::string& workspace) {
  for (const std::string& run : runs_in(workspace)) {
    if (const auto plan = Plan::read(run))
      settle(*plan, {.says = false, .search = Search::its_own_folders});
  }
}

}  // namespace preheat::detail
