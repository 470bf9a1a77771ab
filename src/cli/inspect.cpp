#include <nlohmann/json.hpp>

#include <preheat/bundle/reader.hpp>

#include "bundle_options.hpp"
#include "command.hpp"

namespace preheat::cli {
namespace {

void print_bundle_json(const Bundle& bundle) {
  const CacheInfo info = bundle.info();
  nlohmann::ordered_json json = {
      {"size", bundle.size()}, {"signer", nullptr}, {"types", nlohmann::ordered_json::object()}};
  if (bundle.signer()) json["signer"] = bundle.signer()->fingerprint();
  for (const auto& [type, items] : info.artifacts) {
    json["types"][std::string(type.name())] = {{"artifacts", items.size()},
                                               {"size", CacheInfo::size_of(items)}};
  }
  json["artifacts"] = to_json(info.artifacts);
  print_json(json);
}

void print_bundle_text(const Bundle& bundle, bool summary_only) {
  const CacheInfo info = bundle.info();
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
  fmt::print("\n{}, stored in {}; intact; {}\n", info.summary(), format_size(bundle.size()),
             bundle.signer() ? "signed by key " + bundle.signer()->fingerprint() : "not signed");
}

void define_inspect(Command& command) {
  const auto& path = command.required("BUNDLE", "The file to check");
  const auto& summary_only = command.flag("-s,--summary", "Leave out the list of artifacts");
  const auto& json = command.json_flag();
  command.examples(
      {"preheat inspect model.preheat", "PREHEAT_TRUST=ci.pub preheat inspect -s model.preheat"});
  command.action([&, &config = command.config()] {
    const Bundle bundle(path, Trust(Settings::from(config).trust));
    bundle.verify(progress_line("Checking"));
    json ? print_bundle_json(bundle) : print_bundle_text(bundle, summary_only);
    return success;
  });
}

const Registration inspect_command(Group::bundles, "inspect",
                                   "Check a bundle, and list what it holds", define_inspect);

}  // namespace
}  // namespace preheat::cli
