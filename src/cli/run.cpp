#include <exception>
#include <optional>
#include <utility>

#include <preheat/core/process.hpp>
#include <preheat/interop/warm_caches.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

/// Runs the command whatever is wrong with the bundle. With `save`, a success updates the bundle.
detail::ProcessResult run_warm(const std::vector<std::string>& command, const std::string& bundle,
                               const Settings& settings, std::optional<SaveOptions> save) {
  detail::survive_failed_writes();
  if (settings.mode == Mode::off) return detail::run_process(command);
  if (settings.mode == Mode::read_only && std::exchange(save, std::nullopt)) {
    say(fmt::format("PREHEAT_MODE is read-only, so {} will not be updated", bundle));
  }

  std::optional<WarmCaches> caches;
  try {
    caches.emplace(bundle, command, Trust(settings.trust));
    const bool starts_afresh =
        settings.mode == Mode::refresh || (save && caches->bundle_is_absent());
    if (!starts_afresh) caches->fill(progress_line("Unpacking"));
  } catch (const std::exception& error) {
    say(fmt::format("running cold{}: {}", save ? ", with no update" : "", error.what()));
    save.reset();
  }

  auto result =
      detail::run_process(command, {.environment = caches ? caches->environment() : Variables()});
  if (!save || result.status != 0) return result;
  try {
    const FileTally added = caches->update(*save);
    if (added.count > 0) say(fmt::format("added {} to {}", added.summary(), bundle));
  } catch (const std::exception& error) {
    say(fmt::format("{} was not updated: {}", bundle, error.what()));
  }
  return result;
}

void define_run(Command& command) {
  const auto& bundle = command.required("--bundle", "The bundle that fills the caches");
  const auto& update = command.flag("--update", "If the command succeeds, add what it compiled");
  const SaveFlags flags(command);
  const auto& words = command.command_line("The command. preheat exits as it does");
  command.examples({"preheat run --bundle model.preheat --update -- python app.py",
                    "preheat run --bundle model.preheat -- python app.py"});
  command.action([&, flags, &config = command.config()] {
    if (words.empty()) throw Error(ErrorCode::invalid_argument, "give a command to run, after --");
    const auto save = update ? std::optional(flags.options("Updating")) : std::nullopt;
    return detail::end_like(run_warm(words, bundle, Settings::from(config), save));
  });
}

const Registration run_command(Group::other_tools, "run",
                               "Run a command on warm Inductor and Triton caches", define_run);

}  // namespace
}  // namespace preheat::cli
