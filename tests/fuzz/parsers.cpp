// libFuzzer targets for each parser, chosen by FUZZ_PARSER. An input is a file in the parser's own
// format. Its checksums are put right first, so that the fuzzer reaches the code behind them.
// Anything but a result or a `preheat::Error` is a find.

#include <map>
#include <set>
#include <unordered_map>

#include <boost/crc.hpp>

#include <preheat/bundle/reader.hpp>
#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/store/entry_format.hpp>
#include <preheat/detail/store/input_list.hpp>
#include <preheat/detail/store/source_text.hpp>
#include <preheat/graph/fingerprint.hpp>
#include <preheat/graph/graph_file.hpp>
#include <preheat/graph/region_tracker.hpp>
#include <preheat/heuristic/codegen.hpp>
#include <preheat/heuristic/log.hpp>
#include <preheat/heuristic/model.hpp>
#include <preheat/interop/torch_blob.hpp>
#include <preheat/store/inputs.hpp>
#include <preheat/store/upkeep.hpp>

#include "support/scratch.hpp"

namespace preheat::testing {

void fuzz_remote_value(std::string& data);
void fuzz_remote_text(std::string& data);

namespace {

const Scratch scratch;

void overwrite(std::string& data, std::size_t at, std::string_view part) {
  if (at <= data.size() && part.size() <= data.size() - at) part.copy(&data[at], part.size());
}

std::string_view part_of(std::string_view data, std::size_t at, std::size_t size = -1) {
  return data.substr(std::min(at, data.size()), size);
}

template <class Number>
Number number_at(std::string_view data, std::size_t at) {
  return decode<Number>(Bytes(part_of(data, at, sizeof(Number)), nullptr));
}

void reseal(std::string& data, std::size_t size) {
  const Checksum checksum = checksum_of(part_of(part_of(data, 0, size), detail::seal_size));
  overwrite(data, detail::magic_size, checksum.view());
}

struct Nested {
  std::variant<std::monostate, double, std::string, std::vector<bool>> leaf;
  std::optional<std::unordered_map<int, std::set<Digest>>> table;
  std::vector<Nested> children;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & leaf & table & children;
  }
};

void fuzz_archive(std::string& data) {
  const std::string again = encode(InArchive(data).read<Nested>());
  if (encode(decode<Nested>(again)) != again) std::abort();
}

void fuzz_entry(std::string& data) {
  const auto head_size = number_at<std::uint32_t>(data, 28);
  overwrite(data, 40, checksum_of(part_of(data, head_size)).view());
  reseal(data, head_size);
  const auto head = detail::EntryHead::read(data);
  detail::decode_entry(data, ArtifactType(head.type), Key::from_record(head.key_record));
}

void fuzz_ledger(std::string& data) {
  constexpr ArtifactType type = ArtifactType::pgo;
  static DiskCache cache({.dir = scratch.path(), .max_size = {3 * detail::charge_for(1)}});
  const detail::TypeFolder folder = cache.folder().of(type);
  clear(cache, type);
  for (const char* key : {"a", "b", "c"}) cache.put(type, {key});
  // The real ledger, changed by the input, in order to get past its time stamps.
  std::string ledger(read_file(folder.ledger()).view());
  ledger.resize(std::max(ledger.size(), data.size()));
  for (std::size_t i = 0; i < data.size(); ++i) ledger[i] = static_cast<char>(ledger[i] ^ data[i]);
  reseal(ledger, 60);
  detail::File::open(folder.ledger(), detail::File::Access::update).write_at(0, ledger);
  if (!cache.put(type, {"d"}) || !cache.get(type, "d")) std::abort();
}

void fuzz_bundle(std::string& data) {
  const auto index_offset = number_at<std::uint64_t>(data, 36);
  const auto index_size = number_at<std::uint64_t>(data, 44);
  try {
    auto index = decode<detail::BundleIndex>(std::string(part_of(data, index_offset, index_size)));
    std::size_t at = detail::BundleHeader::size;
    for (detail::BlockInfo& block : index.second) {
      block.checksum = checksum_of(part_of(data, at, block.stored_size));
      at += block.stored_size;
    }
    overwrite(data, index_offset, encode(index));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a compressed index stays as it is
  }
  overwrite(data, 28, encode(std::uint64_t{data.size()}));
  overwrite(data, 60, checksum_of(part_of(data, index_offset)).view());
  reseal(data, detail::BundleHeader::size);

  const Bundle bundle = Bundle::in_memory(data, {});
  bundle.verify();
  bundle.for_each(bundle.all(), [&](const BundledArtifact& artifact, const Entry& entry) {
    if (bundle.read(artifact).content != entry.content) std::abort();
  });
}

void fuzz_torch_blob(std::string& data) {
  boost::crc_32_type crc;
  crc.process_bytes(part_of(data, 4).data(), part_of(data, 4).size());
  overwrite(data, 0, encode(__builtin_bswap32(crc.checksum())));
  write_torch_blob(read_torch_blob(data));
}

void fuzz_log(std::string& data) {
  write_file(scratch / "log", data);
  const auto log = heuristic::Log::read({scratch / "log"});
  for (const auto& one : log.cases) log.context_of(one);
}

void fuzz_model(std::string& data) {
  constexpr std::size_t checksum_at = detail::magic_size + 8;
  const std::string_view body = part_of(data, checksum_at + sizeof(Checksum) + 8);
  overwrite(data, checksum_at, encode(checksum_of(body).bytes, std::uint64_t{body.size()}));
  const auto model = heuristic::Model::from_bytes(data);
  model.rank({}, model.data().choices, 2);
  heuristic::generate_header(model, "generated");
}

void fuzz_graph(std::string& data) {
  const Graph graph = parse_graph(data, "graph");
  identical_regions(graph);
  fingerprint(graph);
}

void fuzz_inputs(std::string& data) {
  detail::prerequisites_in(data);
  detail::IncludedNames::in(data);
  search_folders_in(data);
  if (data.empty()) return;
  const Key key = Key("key").with_inputs(data);
  for (const auto& list : detail::all_input_lists(key)) list.variant_key(key, list.states);
}

const std::map<std::string, void (*)(std::string&)> parsers = {{"archive", fuzz_archive},
                                                               {"entry", fuzz_entry},
                                                               {"ledger", fuzz_ledger},
                                                               {"bundle", fuzz_bundle},
                                                               {"torch_blob", fuzz_torch_blob},
                                                               {"log", fuzz_log},
                                                               {"model", fuzz_model},
                                                               {"graph", fuzz_graph},
                                                               {"inputs", fuzz_inputs},
                                                               {"remote_value", fuzz_remote_value},
                                                               {"remote_text", fuzz_remote_text}};

}  // namespace
}  // namespace preheat::testing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto parse =
      preheat::testing::parsers.at(preheat::detail::environment("FUZZ_PARSER").value_or(""));
  std::string input(data, data + size);
  try {
    parse(input);
  } catch (const preheat::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
