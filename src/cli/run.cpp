#include <exception>
#include <filesystem>
#include <optional>
#include <utility>

#include <preheat/core/process.hpp>
#include <preheat/interop/warm_caches.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "output.hpp"
#include "stopping.hpp"

namespace preheat::cli {
namespace {

struct RunRequest {
  std::vector<std::string> command;
  std::string bundle;
  Config config;
  /// With these, a success updates the bundle.
  std::optional<SaveOptions> save;
  bool update_is_required = false;
};

/// The mode and the trusted keys. A slip in a variable that `run` has no use for costs nothing.
Settings settings_for_run(Config config) {
  config.max_size = 0;
  config.compile_wait = config.upload_wait = std::chrono::milliseconds::zero();
  config.remote_mode = Mode::off;
  return Settings::from(config);
}

/// Runs the command whatever is wrong with the bundle, unless an update is required.
class WarmRun {
 public:
  explicit WarmRun(RunRequest request) : request_(std::move(request)) {}

  detail::ProcessResult run() {
    const auto remove_caches = [&] { caches_.reset(); };
    // A pipe may stall for ever, and a signal must then end the wait. The next run cleans up.
    std::error_code unknown;
    if (std::filesystem::is_fifo(request_.bundle, unknown)) {
      stop_at_once([&] { prepare(); });
    } else {
      stop_cleanly([&] { prepare(); }, remove_caches);
    }
    auto result = detail::run_process(
        request_.command, {.environment = caches_ ? caches_->environment() : Variables()});
    const auto finish = [&] {
      if (request_.save && result.status == 0) update();
      remove_caches();
    };
    stop_cleanly(finish, remove_caches);
    return result;
  }

 private:
  void prepare() {
    Mode mode = Mode::on;
    try {
      const Settings settings = settings_for_run(request_.config);
      mode = settings.mode;
      if (mode != Mode::off) fill(settings);
    } catch (const std::exception& error) {
      if (request_.update_is_required) go_without_update(error.what());
      say(fmt::format("running cold{}: {}", request_.save ? ", with no update" : "", error.what()));
      request_.save.reset();
    }
    if (request_.save && !writes(mode)) go_without_update("PREHEAT_MODE forbids it");
  }

  void fill(const Settings& settings) {
    caches_.emplace(request_.bundle, request_.command, Trust(settings.trust));
    const bool makes_bundle = request_.save && caches_->bundle_is_absent();
    if (reads(settings.mode) && !makes_bundle) caches_->fill(stoppable(progress_line("Unpacking")));
    if (request_.update_is_required) caches_->check_update(*request_.save);
  }

  void update() try {
    request_.save->progress = stoppable(request_.save->progress);
    const FileTally added = caches_->update(*request_.save);
    if (added.count > 0) say(fmt::format("added {} to {}", added.summary(), request_.bundle));
  } catch (const std::exception& error) {
    go_without_update(error.what());
  }

  void go_without_update(std::string_view cause) {
    const std::string message = fmt::format("{} is not updated: {}", request_.bundle, cause);
    if (request_.update_is_required) throw Error(ErrorCode::io, "{}", message);
    say(message);
    request_.save.reset();
  }

  RunRequest request_;
  std::optional<WarmCaches> caches_;
};

void define_run(Command& command) {
  const auto& bundle = command.required("--bundle", "The bundle that fills the caches");
  const auto& update = command.flag("--update", "If the command succeeds, add what it compiled");
  const auto& required =
      command.flag("--require-update", "As --update, but exit with 2 if the update cannot be made");
  const SaveFlags flags(command);
  const auto& words = command.command_line("The command. preheat exits as it does");
  command.examples({"preheat run --bundle model.preheat --update -- python app.py",
                    "preheat run --bundle model.preheat -- python app.py"});
  command.action([&, flags, &config = command.config()] {
    if (words.empty()) throw Error(ErrorCode::invalid_argument, "give a command to run, after --");
    detail::survive_failed_writes();
    const auto save = update || required ? std::optional(flags.options("Updating")) : std::nullopt;
    const auto result = WarmRun({words, bundle, config, save, required}).run();
    return detail::end_like(result);
  });
}

const Registration run_command(Group::other_tools, "run",
                               "Run a command on warm Inductor and Triton caches", define_run);

}  // namespace
}  // namespace preheat::cli
