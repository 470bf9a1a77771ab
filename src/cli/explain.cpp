#include <nlohmann/json.hpp>

#include "command.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

/// For each field that is not the same in all keys, what each key has for it.
std::map<std::string, std::vector<std::string>> varying_fields(const std::vector<Key>& keys) {
  std::map<std::string, std::vector<std::string>> columns;
  for (const Key& key : keys) {
    for (const FieldDifference& difference : differences(keys.front(), key)) {
      columns[difference.name].resize(keys.size());
    }
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    for (const KeyField& field : keys[i].fields()) {
      if (!columns.contains(field.name)) continue;
      std::string& cell = columns[field.name][i];
      cell +=
          (cell.empty() ? "" : ",") + field.shown.value_or('#' + field.digest.hex().substr(0, 8));
    }
  }
  return columns;
}

void print_varying_fields(const std::vector<Key>& keys, bool json) {
  const auto columns = varying_fields(keys);
  auto entries = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> rows(1);
  for (const auto& [name, cells] : columns) rows[0].push_back(detail::quote_if_needed(name));
  rows[0].emplace_back("key");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    auto fields = nlohmann::ordered_json::object();
    auto& row = rows.emplace_back();
    for (const auto& [name, cells] : columns) {
      if (!cells[i].empty()) fields[name] = cells[i];
      row.push_back(cells[i].empty() ? "-" : detail::quote_if_needed(cells[i]));
    }
    row.push_back(detail::quote_if_needed(keys[i].text()));
    entries.push_back({{"key", keys[i].text()}, {"differs_in", fields}});
  }
  json ? print_json(entries) : print_table(std::string(rows[0].size(), '<'), rows);
}

void define_explain(Command& command) {
  const auto& type = command.required("TYPE", "The artifacts' type");
  const auto& subject = command.required("SUBJECT", "A key without its digest, such as matmul");
  const auto& json = command.json_flag();
  command.examples({"preheat explain inductor matmul"});
  command.action([&, &config = command.config()] {
    std::vector<Key> keys;
    const auto entries = make_manager(config)->list(ArtifactType(type), Key::subject_of(subject));
    keys.reserve(entries.size());
    for (const EntryInfo& entry : entries) keys.push_back(entry.key);
    if (keys.empty()) {
      say(fmt::format("nothing is cached in {} for {}", type, detail::quote(subject)));
      return miss_or_failed_check;
    }
    print_varying_fields(keys, json);
    return success;
  });
}

const Registration explain_command(Group::upkeep, "explain",
                                   "Show how the entries of one subject differ", define_explain);

}  // namespace
}  // namespace preheat::cli
