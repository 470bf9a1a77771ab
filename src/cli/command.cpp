#include "command.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/detail/core/staged_file.hpp>

namespace preheat::cli {
namespace {

struct Definition {
  Group group;
  std::string name;
  std::string summary;
  void (*define)(Command&);
};

/// What the commands declare, and the values that parsing fills in.
struct Program {
  std::vector<Definition> definitions;
  std::vector<std::shared_ptr<void>> values;
  std::map<const CLI::App*, std::function<int()>> actions;
  std::map<const CLI::App*, std::vector<std::string>> command_lines;

  static Program& get() {
    static Program program;
    return program;
  }

  template <class T>
  T& hold(T value = {}) {
    return *static_cast<T*>(values.emplace_back(std::make_shared<T>(std::move(value))).get());
  }
};

constexpr std::array headings = {
    "Entries", "Looking after a cache", "Bundles", "Other tools' caches", "For compiler writers",
    ""};

constexpr const char* overview = R"(Examples:
  preheat get inductor matmul-v1 -o matmul.so -- g++ -shared -fPIC matmul.cpp -o matmul.so
  preheat save model.preheat
  preheat --dir /tmp/cache load model.preheat
  preheat run --bundle model.preheat --update -- python app.py

Exit status: 0 for success, 1 for a miss or a failed check, 2 for bad usage or bad input.
`preheat COMMAND --help` describes a command.)";

/// Declares every command, but the arguments only of those that are named: that is the slow part.
void define_commands(CLI::App& app, const Config& config,
                     const std::vector<std::string>& arguments) {
  auto& definitions = Program::get().definitions;
  std::ranges::sort(definitions, {}, [](const Definition& d) { return std::tie(d.group, d.name); });
  for (const Definition& definition : definitions) {
    CLI::App* added = app.add_subcommand(definition.name, definition.summary);
    added->group(headings.at(static_cast<std::size_t>(definition.group)));
    if (std::ranges::count(arguments, definition.name) == 0) continue;
    Command command(*added, config);
    definition.define(command);
  }
}

/// CLI11 reads `[a,b]` as a list and `++` as the end of a command. A NUL, which no argument can
/// hold, hides them from it.
std::string disguise(const std::string& argument) {
  return argument.starts_with('[') || argument == "++" ? '\0' + argument : argument;
}

CLI::Option* undisguised(CLI::Option* option) {
  return option->transform(
      [](const std::string& text) { return text.substr(text.starts_with('\0') ? 1 : 0); });
}

/// Where the named command takes its command line; null if it takes none.
std::vector<std::string>* command_line_of(const std::vector<std::string>& arguments) {
  std::size_t name = 0;
  while (name < arguments.size() && arguments[name].starts_with('-')) {
    name += arguments[name] == "--dir" ? 2 : 1;
  }
  for (auto& [app, words] : Program::get().command_lines) {
    if (name < arguments.size() && app->get_name() == arguments[name]) return &words;
  }
  return nullptr;
}

/// Parses the arguments, but for a command line after the first `--` from `start` on.
void parse(CLI::App& app, const std::vector<std::string>& arguments, std::ptrdiff_t start = 0) {
  std::vector<std::string>* words = command_line_of(arguments);
  const auto end =
      words ? std::find(arguments.begin() + start, arguments.end(), "--") : arguments.end();
  if (words) words->assign(end == arguments.end() ? end : end + 1, arguments.end());
  if (end != arguments.end() && words->empty()) {
    throw CLI::ValidationError("a command must follow --");
  }

  std::vector<std::string> reversed(end - arguments.begin());
  std::transform(arguments.begin(), end, reversed.rbegin(), disguise);
  try {
    app.parse(reversed);
  } catch (const CLI::RequiredError&) {
    if (end == arguments.end() || start > 0) throw;
    // That `--` may only have shielded an argument that starts with a dash.
    parse(app, arguments, end - arguments.begin() + 1);
  }
}

}  // namespace

Registration::Registration(Group group, const char* name, const char* summary,
                           void (*define)(Command&)) {
  Program::get().definitions.push_back({group, name, summary, define});
}

const std::string& Command::required(const std::string& name, const std::string& help) {
  auto& value = Program::get().hold<std::string>();
  CLI::Option* option = undisguised(app_->add_option(name, value, help))->required();
  if (option->check_lname("output")) option->each(detail::refuse_dash);
  return value;
}

const std::optional<std::string>& Command::optional(const std::string& name,
                                                    const std::string& help) {
  auto& value = Program::get().hold<std::optional<std::string>>();
  undisguised(app_->add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, help));
  return value;
}

const std::vector<std::string>& Command::any_number(const std::string& name,
                                                    const std::string& help) {
  auto& values = Program::get().hold<std::vector<std::string>>();
  undisguised(app_->add_option(name, values, help));
  return values;
}

const std::vector<std::string>& Command::one_or_more(const std::string& name,
                                                     const std::string& help) {
  const auto& values = any_number(name, help);
  app_->get_options().back()->required();
  return values;
}

const std::vector<std::string>& Command::repeated(const std::string& name,
                                                  const std::string& help) {
  const auto& values = any_number(name, help);
  app_->get_options().back()->allow_extra_args(false);
  return values;
}

const std::string& Command::one_of(const std::string& name, const std::string& help,
                                   const std::vector<std::string>& choices) {
  const std::string& value = required(name, help);
  app_->get_options().back()->check(CLI::IsMember(choices));
  return value;
}

const int& Command::integer(const std::string& name, const std::string& help, int preset, int least,
                            int most) {
  auto& value = Program::get().hold(preset);
  app_->add_option(name, value, help)->capture_default_str()->check(CLI::Range(least, most));
  return value;
}

const bool& Command::flag(const std::string& name, const std::string& help) {
  auto& value = Program::get().hold(false);
  app_->add_flag_callback(name, [&value] { value = true; }, help);
  return value;
}

const std::vector<std::string>& Command::command_line(const std::string& help) {
  app_->footer(fmt::format("Command:\n  {:<28}{}", "-- CMD...", help));
  return Program::get().command_lines[app_];
}

void Command::examples(const std::vector<std::string>& lines) {
  const std::string before = app_->get_footer();
  app_->footer(fmt::format("{}{}Examples:\n  {}", before, before.empty() ? "" : "\n\n",
                           fmt::join(lines, "\n  ")));
}

Command Command::subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return {*app_->add_subcommand(name, summary)->footer("")->group("Commands"), *config_};
}

void Command::action(std::function<int()> run) { Program::get().actions[app_] = std::move(run); }

int dispatch(const std::vector<std::string>& arguments) {
  Config config{.strict = true};
  CLI::App app("Compile each thing once: per machine, per cluster and per deployment.", "preheat");
  app.set_version_flag("--version", "preheat " PREHEAT_VERSION);
  undisguised(app.add_option_function<std::string>(
      "--dir",
      [&](const std::string& dir) {
        // An unset shell variable must not turn `clear` on the default cache.
        if (dir.empty()) throw CLI::ValidationError("--dir is empty");
        config.dir = dir;
      },
      "The cache folder, in place of PREHEAT_DIR"));
  app.require_subcommand(0, 1);
  define_commands(app, config, arguments);
  app.footer(overview);

  try {
    parse(app, arguments);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorCode::invalid_argument, "{}; see --help", error.what());
  }

  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  return Program::get().actions.at(chosen)();
}

}  // namespace preheat::cli
