#include "command.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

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

constexpr std::array headings = {"Entries", "Looking after a cache", "Bundles",
                                 "Other tools' caches", "For compiler writers"};

constexpr const char* overview = R"(Examples:
  preheat get inductor matmul-v1 -o matmul.so -- g++ -shared -fPIC matmul.cpp -o matmul.so
  preheat save model.preheat
  preheat --dir /tmp/cache load model.preheat
  preheat run --bundle model.preheat --update -- python app.py

Exit status: 0 for success, 1 for a miss or a failed check, 2 for bad usage or bad input.
`preheat COMMAND --help` describes a command.)";

void define_commands(CLI::App& app, const Config& config) {
  auto& definitions = Program::get().definitions;
  std::ranges::sort(definitions, {}, [](const Definition& d) { return std::tie(d.group, d.name); });
  for (const Definition& definition : definitions) {
    CLI::App* added = app.add_subcommand(definition.name, definition.summary);
    added->group(headings.at(static_cast<std::size_t>(definition.group)));
    Command command(*added, config);
    definition.define(command);
  }
}

/// Moves the words after `--` to a command that takes a command line, out of CLI11's sight.
void take_command_line(std::vector<std::string>& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end()) return;
  auto name = arguments.begin();
  while (name < dashes && name->starts_with('-')) name += *name == "--dir" ? 2 : 1;
  for (auto& [app, words] : Program::get().command_lines) {
    if (name >= dashes || app->get_name() != *name) continue;
    words.assign(dashes + 1, arguments.end());
    if (words.empty()) throw CLI::ValidationError("a command must follow --");
    arguments.erase(dashes, arguments.end());
    return;
  }
}

}  // namespace

Registration::Registration(Group group, const char* name, const char* summary,
                           void (*define)(Command&)) {
  Program::get().definitions.push_back({group, name, summary, define});
}

const std::string& Command::required(const std::string& name, const std::string& help) {
  auto& value = Program::get().hold<std::string>();
  app_->add_option(name, value, help)->required();
  return value;
}

const std::optional<std::string>& Command::optional(const std::string& name,
                                                    const std::string& help) {
  auto& value = Program::get().hold<std::optional<std::string>>();
  app_->add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, help);
  return value;
}

const std::vector<std::string>& Command::any_number(const std::string& name,
                                                    const std::string& help) {
  auto& values = Program::get().hold<std::vector<std::string>>();
  app_->add_option(name, values, help);
  return values;
}

const std::vector<std::string>& Command::one_or_more(const std::string& name,
                                                     const std::string& help) {
  const auto& values = any_number(name, help);
  app_->get_options().back()->required();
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

int dispatch(std::vector<std::string> arguments) {
  Config config;
  CLI::App app("Compile each thing once: per machine, per cluster and per deployment.", "preheat");
  app.set_version_flag("--version", "preheat " PREHEAT_VERSION);
  app.add_option_function<std::string>(
      "--dir", [&](const std::string& dir) { config.dir = dir; },
      "The cache folder, in place of PREHEAT_DIR");
  app.require_subcommand(0, 1);
  define_commands(app, config);
  app.footer(overview);

  try {
    take_command_line(arguments);
    std::ranges::reverse(arguments);
    app.parse(arguments);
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
