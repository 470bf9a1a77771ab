// What the hook asks of the command. These are not for users, and change with the hook.

#include <preheat/detail/interop/ninja.hpp>
#include <preheat/detail/interop/tree_checksum.hpp>
#include <preheat/detail/run/account.hpp>
#include <preheat/detail/run/chosen_folders.hpp>

#include "command.hpp"

namespace preheat::cli {
namespace {

detail::Plan plan_in(const std::string& run_folder) {
  if (auto plan = detail::Plan::read(run_folder)) return std::move(*plan);
  throw Error(ErrorCode::not_found, "{} holds no run of this release of preheat", run_folder);
}

void define_hook_folder(Command command) {
  const auto& run = command.required("RUN", "The run's folder");
  const auto& tool = command.required("TOOL", "The tool's name");
  const auto& folder = command.required("FOLDER", "The folder that it is about to use");
  command.action([&] {
    fmt::print("{}", detail::adopt_folder(plan_in(run), detail::tool_named(tool), folder));
    return success;
  });
}

void define_hook_settle(Command command) {
  const auto& run = command.required("RUN", "The run's folder");
  command.action([&] {
    detail::settle(plan_in(run), {});
    return success;
  });
}

void define_hook_checksum(Command command) {
  const auto& paths = command.one_or_more("PATH", "Files and folders");
  command.action([&] {
    fmt::print("{}", detail::checksum_of_trees(paths).hex());
    return success;
  });
}

void define_hook_ninja(Command command) {
  const auto& step = command.one_of("STEP", "Before Ninja, or after it", {"check", "seal"});
  const auto& folder = command.required("FOLDER", "The build folder");
  const auto& salt = command.required("SALT", "What else decides the outputs");
  const auto& roots = command.any_number("ROOT", "Folders that may move");
  command.action([&] {
    const detail::NinjaBuild build{folder, salt, roots};
    if (step == "seal") build.seal();
    if (step == "check" && build.check()) fmt::print("current");
    return success;
  });
}

void define_hook(Command& command) {
  define_hook_folder(
      command.subcommand("folder", "Fill a tool's folder, and print the one to use"));
  define_hook_settle(command.subcommand("settle", "Say and count what the run has done"));
  define_hook_checksum(
      command.subcommand("checksum", "Print one checksum of files' names and contents"));
  define_hook_ninja(command.subcommand("ninja", "Check or record a build by content"));
}

const Registration hook_command(Group::hidden, "hook", "Serve the hook of run", define_hook);

}  // namespace
}  // namespace preheat::cli
