#include <nlohmann/json.hpp>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/interop/tool.hpp>
#include <preheat/detail/run/journal.hpp>

namespace preheat::detail {
namespace {

std::string journal_path(const std::string& run_folder) { return join_path(run_folder, "journal"); }

void append_line(const std::string& run_folder, const nlohmann::json& line) {
  File::open(journal_path(run_folder), File::Access::append)
      .write(line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n");
}

Journal::Event event_in(const std::string& tool, const nlohmann::json& line) {
  using enum Journal::Event::Did;
  static const std::map<std::string, Journal::Event::Did> deeds = {
      {"used", used}, {"reused", reused}, {"compiled", compiled}, {"made", made}};
  const std::string path = line.value("path", "");
  return {.tool = tool,
          .did = deeds.at(line.at("did").get<std::string>()),
          .noun = line.value("noun", "unit"),
          .folder = line.value("folder", ""),
          .unit = path.empty() ? "" : tool_named(tool).unit_of(path),
          .compile_time = std::chrono::nanoseconds(line.value("nanoseconds", std::int64_t{0})),
          .is_for_any_cpu = line.value("any_cpu", false)};
}

void take_line(Journal& journal, const nlohmann::json& line) {
  const std::string tool = line.value("tool", "");
  if (line.contains("did")) {
    journal.events.push_back(event_in(tool, line));
  } else if (line.contains("folder")) {
    journal.folders.push_back({tool, line["folder"], line.at("variables").get<Variables>()});
  } else if (line.contains("facts")) {
    journal.facts.merge(line["facts"].get<Variables>());
  } else if (line.contains("cause")) {
    journal.causes.try_emplace(tool, line["cause"].get<std::string>());
  } else {
    journal.troubles.try_emplace(tool, line.at("trouble").get<std::string>());
  }
}

}  // namespace

Journal Journal::read(const std::string& run_folder) {
  Journal journal;
  const auto file = File::open_if_present(journal_path(run_folder), File::Access::read);
  if (!file) return journal;
  for (const std::string& line : split_list(file->read_at(0, file->status().size).view(), '\n')) {
    try {
      take_line(journal, nlohmann::json::parse(line));
    } catch (const std::exception& error) {
      log(LogLevel::debug, "skipping a line of {}: {}", file->path(), error.what());
    }
  }
  return journal;
}

void Journal::add_folder(const std::string& run_folder, const Folder& folder) {
  append_line(run_folder,
              {{"tool", folder.tool}, {"folder", folder.path}, {"variables", folder.variables}});
}

void Journal::add_cause(const std::string& run_folder, const std::string& tool,
                        const std::string& cause) {
  append_line(run_folder, {{"tool", tool}, {"cause", cause}});
}

}  // namespace preheat::detail
