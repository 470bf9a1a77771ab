#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/ranges.h>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/url_text.hpp>
#include <preheat/detail/run/account.hpp>
#include <preheat/detail/run/chosen_folders.hpp>
#include <preheat/detail/run/run.hpp>

namespace preheat::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t default_workspace_limit = std::uint64_t{20} << 30;

/// Trusted keys are part of it, so that nothing unpacked under less trust is served under more.
std::string workspace_id(std::string_view bundle, const Plan& plan) {
  return sha256(encode(bundle, plan.host_class, plan.trusted)).hex().substr(0, 16);
}

std::string absolute_path_of(const std::string& path) {
  return path.empty() ? "" : fs::absolute(path).lexically_normal();
}

/// The bundle's file, or this machine's copy of it. Nothing if an update is yet to make it.
std::optional<std::string> path_to_serve(const std::string& bundle,
                                         std::optional<BundleAtUrl>& at_url, bool updates) try {
  if (at_url) return at_url->fetch();
  return updates && is_absent(bundle) ? std::nullopt : std::optional(bundle);
} catch (const Error& error) {
  if (!updates || error.code() != ErrorCode::not_found) throw;
  return std::nullopt;
}

/// Whether the error is the bundle's, so that another place would not help.
bool blames_bundle(const Error& error) {
  return error.code() != ErrorCode::io && error.code() != ErrorCode::not_found &&
         error.code() != ErrorCode::invalid_argument;
}

enum class Start { with_hook, without_hook, unknown };

/// Whether the command is a Python that will load the hook, as far as its arguments tell.
Start start_of(const std::vector<std::string>& command) {
  if (command.empty() || !last_part_of(command[0]).starts_with("python")) return Start::unknown;
  for (std::size_t i = 1; i < command.size() && command[i].starts_with('-'); ++i) {
    const std::size_t last = command[i].find_first_of("cmWX-", 1);
    if (command[i].find_first_of("EIS") < last) return Start::without_hook;
    if (last != std::string::npos && (command[i][last] == 'c' || command[i][last] == 'm')) break;
    if (last == command[i].size() - 1) ++i;
  }
  return Start::with_hook;
}

/// Counts and removes the runs that ended long ago. Those that compiled leave their journal, by
/// which the next update knows their units.
void sweep_runs(const std::string& workspace) {
  const SettleOptions quietly{.says = false, .search = Search::its_own_folders};
  for (const std::string& run : runs_in(workspace)) {
    if (!has_ended(run, std::chrono::hours(1))) continue;
    const auto plan = Plan::read(run);
    std::error_code harmless;
    if (plan && !plan->refreshes && settle(*plan, quietly).compiled() > 0) {
      const std::string kept = fmt::format("{}/unpublished/{}", workspace, last_part_of(run));
      make_folders(kept);
      for (const char* name : {"plan", "journal"})
        fs::rename(join_path(run, name), join_path(kept, name), harmless);
    }
    fs::remove_all(run, harmless);
  }
}

/// A failure to fill the user's own folder is not fatal. It is noted as the cause of the compiles.
bool fill_chosen_folder(const Plan& plan, const ToolFolder& folder, Source& source,
                        const Progress& progress) try {
  return folder.fill(source, progress);
} catch (const Error& error) {
  if (blames_bundle(error)) throw;
  Journal::add_cause(plan.run_folder, folder.tool->name, error.what());
  return false;
}

}  // namespace

Settings settings_for_run(Config config) {
  config.compile_wait = config.upload_wait = std::chrono::milliseconds::zero();
  config.remote_mode = Mode::off;
  try {
    return Settings::from(config);
  } catch (const Error& error) {
    config.max_size = default_workspace_limit;
    Settings settings = Settings::from(config);
    warn("{}", error.what());
    return settings;
  }
}

Run::Run(RunOptions options) : options_(std::move(options)) {
  plan_ = {.host_class = HostClass::current(),
           .bundle_name = shown_name(options_.bundle),
           .trusted = options_.trust.keys(),
           .refreshes = options_.settings.mode == Mode::refresh,
           .counts_folder = writes(options_.settings.mode) ? options_.settings.dir : "",
           .counts_folder_is_private = options_.settings.dir_is_default};
  for (const Tool& tool : known_tools()) plan_.tools.push_back(tool.name);
  for (const std::string& variable : options_.cache_variables) {
    const std::string& name = tool_of_variable(variable).name;
    if (std::ranges::count(plan_.tools, name) == 0) plan_.tools.push_back(name);
  }
}

Offer Run::start(const Progress& progress) {
  const std::string& bundle = options_.bundle;
  std::optional<BundleAtUrl> at_url;
  const Settings& settings = options_.settings;
  if (is_url(bundle)) at_url.emplace(bundle, UrlOptions{settings.dir, settings.download_progress});
  std::string name = at_url ? at_url->address() : absolute_path_of(bundle);
  Source source(plan_.host_class);
  if (plan_.refreshes) {
    plan_.cause = "PREHEAT_MODE is refresh";
  } else if (bundle.empty()) {
    plan_.cause = "no earlier run on this machine compiled the same";
  } else if (const auto path = path_to_serve(bundle, at_url, options_.updates)) {
    source = Source(*path, plan_.bundle_name, options_.trust, plan_.host_class);
    if (source.is_piped()) name = source.fingerprint().hex();
    if (!source.is_piped()) plan_.source = absolute_path_of(*path);
  } else {
    plan_.cause = fmt::format("{} does not exist yet", plan_.bundle_name);
  }
  return start_in_any_place(source, workspace_id(name, plan_), progress);
}

void Run::start_cold(const std::string& cause) {
  plan_.source.clear();
  plan_.cause = cause;
  plan_.cause_was_said = true;
  Source none(plan_.host_class);
  start_in_any_place(none, workspace_id("", plan_), {});
}

Offer Run::start_in_any_place(Source& source, const std::string& id, const Progress& progress) {
  std::optional<Error> first_failure;
  for (const Place& place : places_for(options_.settings)) {
    try {
      return start_in(place, source, id, progress);
    } catch (const Error& error) {
      if (blames_bundle(error)) throw;
      log(LogLevel::info, "no workspace in {}: {}", place.path, error.what());
      if (!first_failure) first_failure = error;
    }
  }
  throw Error(first_failure->code(), "{}", first_failure->what());
}

Offer Run::start_in(const Place& place, Source& source, const std::string& id,
                    const Progress& progress) {
  workspace_.emplace(place, id, options_.settings.max_size.of(workspace_type));
  plan_.run_folder = workspace_->run_folder();
  plan_.root = plan_.refreshes ? join_path(plan_.run_folder, "fresh") : workspace_->folder();
  plan_.workspace_id = id;
  plan_.started = workspace_->started();
  environment_.clear();
  Offer offer = fill_folders(source, progress);

  const auto needs_hook = [](const std::string& tool) {
    return tool_named(tool).hook == Hook::completes_keys;
  };
  const Start start = start_of(options_.command);
  must_stay_ = options_.stays || plan_.refreshes || start == Start::without_hook ||
               (start == Start::unknown && std::ranges::any_of(offer.tools, needs_hook));
  add_hook(place);
  plan_.write();
  return offer;
}

Offer Run::fill_folders(Source& source, const Progress& progress) {
  const std::string offer_path = join_path(workspace_->folder(), "offer");
  std::optional<Offer> offer = read_record<Offer>(offer_path);
  if (!offer || offer->fingerprint != source.fingerprint()) {
    offer = source.offer();
    if (!plan_.refreshes) write_record(offer_path, *offer);
  }

  bool was_filled = false;
  for (const std::string& name : plan_.tools) {
    const Tool& tool = tool_named(name);
    const auto chosen = plan_.refreshes ? std::nullopt : folder_in_variables(tool);
    if (chosen && chosen->find("://") != std::string::npos) continue;
    const ToolFolder folder =
        chosen ? take_on_folder(plan_, tool, *chosen, plan_.host_class) : plan_.own_folder(tool);
    point_at(folder, chosen);
    // Only the hook fills such a folder, since without it the tool could get a wrong hit.
    if (chosen && tool.hook == Hook::completes_keys) continue;
    if (!offer->tools.contains(name) && (chosen || !folder.was_ever_filled())) continue;
    was_filled |= chosen ? fill_chosen_folder(plan_, folder, source, progress)
                         : folder.fill(source, progress);
  }
  try {
    sweep_runs(workspace_->folder());
    workspace_->enforce_bound(was_filled);
  } catch (const Error& error) {
    log(LogLevel::info, "cannot tidy the workspaces: {}", error.what());
  }
  return *offer;
}

void Run::point_at(const ToolFolder& folder, const std::optional<std::string>& chosen) {
  const Tool& tool = *folder.tool;
  if (tool.variable.empty()) return;
  const auto set_unless_set = [&](const std::string& variable, const std::string& value) {
    if (!detail::environment(variable.c_str())) environment_[variable] = value;
  };
  for (const auto& [variable, value] : tool.settings) set_unless_set(variable, value);
  if (chosen) {
    if (folder.path != *chosen) environment_[tool.variable] = folder.path;
    set_unless_set(tool.variable, folder.path);
    return;
  }
  const std::string path =
      tool.hook == Hook::completes_keys ? plan_.unhooked_folder(tool) : folder.path;
  make_folders(path);
  environment_[tool.variable] = path;
  for (const auto& [variable, rest] : tool.subfolders) set_unless_set(variable, path + rest);
  for (const auto& [variable, value] : tool.moving_settings) set_unless_set(variable, value);
}

void Run::add_hook(const Place& place) {
  environment_[run_variable] = plan_.run_folder;
  std::vector<std::string> packages;
  for (const Tool& tool : known_tools()) {
    if (tool.package.empty()) continue;
    packages.push_back(fmt::format("{}:{}:{}", tool.package, tool.name, tool.variable));
  }
  environment_["PREHEAT_RUN_TOOLS"] = fmt::format("{}", fmt::join(packages, " "));

  const std::string hook = install_hook(place, places_for(options_.settings));
  const auto others = detail::environment("PYTHONPATH");
  environment_["PYTHONPATH"] = others ? fmt::format("{}:{}", hook, *others) : hook;
  const std::array for_hook = {options_.program, plan_.root, std::string(must_stay_ ? "1" : ""),
                               std::to_string(plan_.refreshes ? plan_.started.count() : 0)};
  write_file(join_path(plan_.run_folder, "hook"),
             fmt::format("{}", fmt::join(for_hook, std::string_view("\0", 1))));
}

void Run::discard_refreshed() const {
  if (!plan_.refreshes) return;
  for (const std::string& name : plan_.tools) {
    const Tool& tool = tool_named(name);
    std::set<std::string> fresh;
    for (const Unit& unit : find_units(tool, plan_.own_folder(tool).path)) fresh.insert(unit.name);
    plan_.folder_at(tool, join_path(plan_.workspace(), name)).discard(fresh);
    if (const auto chosen = folder_in_variables(tool))
      plan_.folder_at(tool, *chosen).discard(fresh);
  }
}

}  // namespace preheat::detail
