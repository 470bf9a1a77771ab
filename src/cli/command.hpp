#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/config.hpp>

namespace CLI {
class App;
}

namespace preheat::cli {

/// Exit statuses. A command that throws ends with `bad_input`.
inline constexpr int success = 0;
inline constexpr int miss_or_failed_check = 1;
inline constexpr int bad_input = 2;

/// One command's arguments and action. It keeps CLI11, which is slow to compile, in one file.
///
/// A name is `FILE` for a positional argument, or `-o,--output` for an option.
class Command {
 public:
  Command(CLI::App& app, const Config& config) : app_(&app), config_(&config) {}

  /// What the global options say. Complete once the action runs.
  const Config& config() const { return *config_; }

  // Each of these gives a value that is filled in before the action runs, and lives as long. A
  // required `--output` has no stdout to fall back on, and refuses `-`.
  const std::string& required(const std::string& name, const std::string& help);
  const std::optional<std::string>& optional(const std::string& name, const std::string& help);
  const std::vector<std::string>& one_or_more(const std::string& name, const std::string& help);
  const std::vector<std::string>& any_number(const std::string& name, const std::string& help);
  /// An option that may be given many times, with one value each time.
  const std::vector<std::string>& repeated(const std::string& name, const std::string& help);
  const std::string& one_of(const std::string& name, const std::string& help,
                            const std::vector<std::string>& choices);
  const int& integer(const std::string& name, const std::string& help, int preset, int least,
                     int most);
  const bool& flag(const std::string& name, const std::string& help);
  const bool& json_flag() { return flag("--json", "Print JSON"); }
  /// The words after `--`, as they were typed. Without this call, such words are arguments.
  const std::vector<std::string>& command_line(const std::string& help);

  /// Ends the command's help with lines to copy.
  void examples(const std::vector<std::string>& lines);

  /// Adds a command under this one, and makes one of them required.
  Command subcommand(const std::string& name, const std::string& summary);

  /// Sets what the command does. The result is the exit status.
  void action(std::function<int()> run);

 private:
  CLI::App* app_;
  const Config* config_;
};

/// The headings of `--help`, in order.
enum class Group { entries, upkeep, bundles, other_tools, compilers, hidden };

/// Adds a command to the program. Each command's file has one, at namespace scope.
struct Registration {
  Registration(Group group, const char* name, const char* summary, void (*define)(Command&));
};

/// Parses the arguments, runs the command that they name, and gives the exit status.
int dispatch(const std::vector<std::string>& arguments);

}  // namespace preheat::cli
