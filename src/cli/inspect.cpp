#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <preheat/bundle/reader.hpp>
#include <preheat/detail/interop/environments.hpp>

#include "bundle_options.hpp"
#include "command.hpp"

namespace preheat::cli {
namespace {

std::vector<detail::EnvironmentSummary> environments_in(const Bundle& bundle) {
  if (bundle.artifacts(detail::packed_file_type).empty()) return {};
  return detail::summarize_environments(detail::read_contents(bundle));
}

/// Nothing for units that no run has claimed.
std::optional<std::string> update_time_of(const detail::EnvironmentSummary& environment) {
  const std::time_t time = std::chrono::floor<std::chrono::seconds>(environment.updated).count();
  if (time == 0) return std::nullopt;
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(time));
}

nlohmann::ordered_json environments_json(const Bundle& bundle) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& environment : environments_in(bundle)) {
    list.push_back({{"name", environment.name},
                    {"tools", environment.tools},
                    {"facts", environment.facts},
                    {"hosts", environment.hosts},
                    {"units", environment.units.size()},
                    {"size", environment.size},
                    {"updated", nullptr}});
    if (const auto time = update_time_of(environment)) list.back()["updated"] = *time;
  }
  return list;
}

void print_environments(const Bundle& bundle) {
  for (const auto& environment : environments_in(bundle)) {
    const auto time = update_time_of(environment);
    fmt::print("environment {}: {}, {}{}\n", detail::quote_if_needed(environment.name),
               detail::counted(environment.units.size(), "unit", "units"),
               format_size(environment.size), time ? ", updated " + *time : "");
    std::vector<std::vector<std::string>> rows = {
        {"  tools", detail::quote_if_needed(fmt::format("{}", fmt::join(environment.tools, ", ")))},
        {"  CPU", environment.hosts}};
    for (const auto& [what, value] : environment.facts) {
      rows.push_back({"  " + detail::quote_if_needed(what), detail::quote_if_needed(value)});
    }
    print_table("<<", rows);
    fmt::print("\n");
  }
}

nlohmann::ordered_json host_classes_json(const Bundle& bundle) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& [id, packed] : host_classes(bundle)) {
    list.push_back({{"id", id}, {"files", packed.files.count}, {"size", packed.files.size}});
    if (!packed.host_class) continue;
    const auto& [host, variables] = *packed.host_class;
    list.back().update({{"architecture", host.architecture},
                        {"os", host.os},
                        {"libc", host.libc},
                        {"cpu_features", host.cpu_features},
                        {"variables", variables},
                        {"setups", packed.setups}});
  }
  return list;
}

void print_host_classes(const Bundle& bundle) {
  std::vector<std::vector<std::string>> rows = {{"host class", "files", "size", "for"}};
  const std::string own_id = HostClass::current().id();
  for (const auto& [id, packed] : host_classes(bundle)) {
    std::string hosts = id == detail::any_host_id ? "every host" : "unknown hosts";
    if (packed.host_class) hosts = packed.host_class->summary();
    if (id == own_id) hosts += " (this host)";
    rows.push_back({detail::quote_if_needed(id), detail::format_count(packed.files.count),
                    format_size(packed.files.size), hosts});
  }
  if (rows.size() == 1) return;
  fmt::print("\n");
  print_table("<>><", rows);
}

void print_bundle_json(const Bundle& bundle) {
  const CacheInfo info = bundle.info();
  nlohmann::ordered_json json = {
      {"size", bundle.size()}, {"signer", nullptr}, {"types", nlohmann::ordered_json::object()}};
  if (bundle.signer()) json["signer"] = bundle.signer()->fingerprint();
  for (const auto& [type, items] : info.artifacts) {
    json["types"][std::string(type.name())] = {{"artifacts", items.size()},
                                               {"size", CacheInfo::size_of(items)}};
  }
  json["environments"] = environments_json(bundle);
  json["host_classes"] = host_classes_json(bundle);
  json["artifacts"] = to_json(info.artifacts);
  print_json(json);
}

void print_bundle_text(const Bundle& bundle, bool summary_only) {
  const CacheInfo info = bundle.info();
  print_environments(bundle);
  if (!summary_only && !info.empty()) {
    print_items(info.artifacts);
    fmt::print("\n");
  }
  std::vector<std::vector<std::string>> rows = {{"type", "artifacts", "size"}};
  for (const auto& [type, items] : info.artifacts) {
    rows.push_back({std::string(type.name()), detail::format_count(items.size()),
                    format_size(CacheInfo::size_of(items))});
  }
  print_table("<>>", rows);
  print_host_classes(bundle);
  fmt::print("\n{}, stored in {}; intact; {}\n", info.summary(), format_size(bundle.size()),
             bundle.signer() ? "signed by key " + bundle.signer()->fingerprint() : "not signed");
}

void define_inspect(Command& command) {
  const auto& path = command.required("BUNDLE", "The file or URL to check");
  const auto& summary_only = command.flag("-s,--summary", "Leave out the list of artifacts");
  const auto& json = command.json_flag();
  command.examples(
      {"preheat inspect model.preheat", "PREHEAT_TRUST=ci.pub preheat inspect -s model.preheat"});
  command.action([&, &config = command.config()] {
    const Bundle bundle = open_bundle(path, trust_of(config), config);
    bundle.verify(progress_line("Checking"));
    json ? print_bundle_json(bundle) : print_bundle_text(bundle, summary_only);
    return success;
  });
}

const Registration inspect_command(Group::bundles, "inspect",
                                   "Check a bundle, and list what it holds", define_inspect);

}  // namespace
}  // namespace preheat::cli
