#include <unistd.h>

#include <csignal>
#include <exception>
#include <filesystem>
#include <optional>
#include <utility>

#include <preheat/detail/core/process.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/run/account.hpp>
#include <preheat/detail/run/bundle_update.hpp>
#include <preheat/detail/run/publisher.hpp>
#include <preheat/detail/run/run.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "files.hpp"
#include "output.hpp"
#include "stopping.hpp"

namespace preheat::cli {
namespace {

struct RunRequest {
  std::vector<std::string> command;
  std::optional<std::string> bundle;
  std::vector<std::string> cache_variables;
  Config config;
  /// With these, the bundle is updated.
  std::optional<SaveOptions> save;
  bool update_is_required = false;
  bool hit_is_required = false;
  std::optional<std::string> report;
};

/// Runs the command whatever is wrong with the bundle or the machine, unless more is required.
class WarmRun {
 public:
  explicit WarmRun(RunRequest request) : request_(std::move(request)) {}

  int run() {
    // A pipe may stall for ever, and a signal must then end the wait.
    if (std::error_code unknown; std::filesystem::is_fifo(bundle(), unknown)) {
      stop_at_once([&] { prepare(); });
    } else {
      stop_cleanly([&] { prepare(); });
    }
    const Variables environment = run_ ? run_->environment() : Variables();
    if (run_) run_->workspace().pass_hold_on();
    if (run_ ? !run_->must_stay() : !has_work_afterwards()) {
      return detail::exec_process(request_.command, environment);
    }

    const detail::ProcessResult result = supervise(environment);
    // Whoever stops a job may signal its processes one by one, and follows up with SIGKILL.
    if (result.was_told_to_stop) std::signal(SIGTERM, SIG_IGN);
    bool has_missed = false;
    stop_cleanly([&] { has_missed = finish(result); });
    return result.status == 0 && has_missed && request_.hit_is_required ? miss_or_failed_check
                                                                        : detail::end_like(result);
  }

 private:
  std::string bundle() const { return request_.bundle.value_or(""); }

  std::string bundle_name() const { return detail::shown_name(bundle()); }

  bool has_work_afterwards() const {
    return request_.save || request_.report || request_.hit_is_required || getpid() == 1;
  }

  void prepare() {
    try {
      request_.config.download_progress = stoppable(progress_line("Downloading"));
      const Settings settings = detail::settings_for_run(request_.config);
      if (request_.save && !writes(settings.mode)) go_without_update("PREHEAT_MODE forbids it");
      if (settings.mode != Mode::off) start(settings);
    } catch (const UpdateRefused&) {
      throw;
    } catch (const std::exception& error) {
      run_.reset();
      go_cold(error.what());
    }
    if (run_ && request_.save) publisher_.emplace(run_->plan(), bundle(), *request_.save);
  }

  void start(const Settings& settings) {
    const Trust trust(settings.trust);
    if (request_.update_is_required) detail::check_can_update(bundle(), trust, *request_.save);
    std::error_code no_proc;
    const std::string program = std::filesystem::read_symlink("/proc/self/exe", no_proc);
    run_.emplace(detail::RunOptions{request_.command, bundle(), settings, trust,
                                    request_.cache_variables, request_.save.has_value(),
                                    has_work_afterwards(), no_proc ? "preheat" : program});
    try {
      if (request_.bundle && bundle().empty())
        throw Error(ErrorCode::invalid_argument, "the bundle's path is empty");
      warn_of_gaps(run_->start(stoppable(progress_line("Unpacking"))));
    } catch (const Error& error) {
      go_cold(error.what());
      run_->start_cold(error.what());
    }
  }

  /// Tools that report their compiles get a line at the end, and only if they had to compile.
  void warn_of_gaps(const detail::Offer& offer) const {
    for (const auto& [tool, gap] : offer.gaps) {
      if (detail::tool_named(tool).hook != detail::Hook::none) continue;
      detail::warn_of_other_hosts(bundle_name(), gap);
      return;
    }
  }

  detail::ProcessResult supervise(const Variables& environment) {
    std::optional<detail::BackgroundPublishing> publishing;
    if (publisher_) publishing.emplace(*publisher_);
    return detail::run_process(request_.command, {.environment = environment});
  }

  /// Returns true unless it is known that nothing was compiled.
  bool finish(const detail::ProcessResult& result) {
    std::optional<detail::Account> account;
    try {
      const bool must_know = request_.report || request_.hit_is_required;
      const auto search = must_know ? detail::Search::everywhere : detail::Search::for_a_lost_hook;
      if (run_) account = detail::settle(run_->plan(), {.search = search});
      if (run_) run_->discard_refreshed();
    } catch (const std::exception& error) {
      say(error.what());
    }
    if (!account && request_.hit_is_required)
      say("cannot tell whether the command compiled anything");
    if (request_.report) write_report(account);
    if (publisher_) update(result);
    return !account || account->compiled() > 0;
  }

  void write_report(const std::optional<detail::Account>& account) const try {
    write_output(*request_.report, account ? account->report() : detail::Account::unknown_report());
  } catch (const Error& error) {
    say(error.what());
  }

  void update(const detail::ProcessResult& result) {
    bool is_absent = false;
    try {
      if (result.status != 0 && !result.was_told_to_stop) {
        if (publisher_->has_unpublished_units())
          say("the command failed, so what it compiled waits for the next update");
        return;
      }
      const FileTally added = publisher_->publish(stoppable(request_.save->progress));
      if (added.count > 0) say(fmt::format("added {} to {}", added.summary(), bundle_name()));
      is_absent = added.count == 0 && detail::is_absent(bundle());
    } catch (const std::exception& error) {
      go_without_update(error.what());
      return;
    }
    if (is_absent) go_without_update("the command compiled nothing that can be saved");
  }

  void go_cold(std::string_view cause) {
    if (request_.update_is_required) go_without_update(cause);
    if (std::exchange(is_cold_, true)) return;
    say(fmt::format("running cold{}: {}", request_.save ? ", with no update" : "", cause));
    request_.save.reset();
  }

  void go_without_update(std::string_view cause) {
    const std::string message = fmt::format("{} is not updated: {}", bundle_name(), cause);
    if (request_.update_is_required) throw UpdateRefused(message);
    say(message);
    request_.save.reset();
  }

  struct UpdateRefused : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  RunRequest request_;
  std::optional<detail::Run> run_;
  std::optional<detail::Publisher> publisher_;
  bool is_cold_ = false;
};

/// An unusable PREHEAT_SIGNING_KEY cancels the update, and the command still runs.
std::optional<SaveOptions> update_options(const SaveFlags& flags, bool is_required) try {
  SaveOptions options = flags.options("Updating");
  options.url.progress = stoppable(options.url.progress);
  return options;
} catch (const Error& error) {
  if (is_required || flags.names_key()) throw;
  say(fmt::format("the bundle is not updated: {}", error.what()));
  return std::nullopt;
}

void define_run(Command& command) {
  const auto& bundle = command.optional("--bundle", "The file or URL that fills the caches");
  const auto& update = command.flag("--update", "Add what the command compiles to the bundle");
  const auto& required =
      command.flag("--require-update", "As --update, but exit with 2 if the update cannot be made");
  const auto& hit = command.flag("--require-hit", "Exit with 1 if the command compiled something");
  const auto& report = command.optional("--report", "Write what was compiled and reused, as JSON");
  const auto& caches =
      command.repeated("--cache", "Also carry the folder that this variable names");
  const SaveFlags flags(command);
  const auto& words = command.command_line("The command. preheat exits as it does");
  command.examples({"preheat run --bundle model.preheat --update -- python app.py",
                    "preheat run --bundle model.preheat -- python app.py"});
  command.action([&, flags, &config = command.config()] {
    if (words.empty()) throw Error(ErrorCode::invalid_argument, "give a command to run, after --");
    if ((update || required) && !bundle)
      throw Error(ErrorCode::invalid_argument, "give the --bundle to update");
    for (const std::string& variable : caches) detail::tool_of_variable(variable);
    if (report && !is_stdout(*report) && !detail::exists(*report))
      const detail::OutputFile trial(*report);
    detail::survive_failed_writes();
    const auto save = update || required ? update_options(flags, required) : std::nullopt;
    return WarmRun({words, bundle, caches, config, save, required, hit, report}).run();
  });
}

const Registration run_command(Group::other_tools, "run",
                               "Run a command on the warm caches of its compilers", define_run);

}  // namespace
}  // namespace preheat::cli
