#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/detail/core/text.hpp>
#include <preheat/heuristic/metadata.hpp>

namespace preheat::heuristic {
namespace {

void describe_strangers(const std::vector<Column>& columns, const std::vector<Column>& known,
                        std::string_view verdict, std::vector<std::string>& out) {
  for (const Column& column : columns) {
    if (std::ranges::count(known, column) != 0) continue;
    out.push_back(fmt::format("the {} feature {} is {}",
                              column.categorical ? "categorical" : "numerical",
                              detail::quote(column.name), verdict));
  }
}

}  // namespace

std::string differences(const Metadata& found, const Metadata& expected) {
  std::vector<std::string> all;
  if (found.name != expected.name) {
    all.push_back(fmt::format("the name is {}, not {}", detail::quote(found.name),
                              detail::quote(expected.name)));
  }
  if (found.capability != expected.capability) {
    all.push_back(fmt::format("device_capa is {}, not {}", fmt::join(found.capability, "."),
                              fmt::join(expected.capability, ".")));
  }
  if (found.shared_memory != expected.shared_memory) {
    all.push_back(
        fmt::format("shared_memory is {}, not {}", found.shared_memory, expected.shared_memory));
  }
  describe_strangers(found.columns, expected.columns, "extra", all);
  describe_strangers(expected.columns, found.columns, "missing", all);
  if (found.columns != expected.columns &&
      std::ranges::is_permutation(found.columns, expected.columns)) {
    const auto [here, wanted] = std::ranges::mismatch(found.columns, expected.columns);
    all.push_back(fmt::format("the feature {} stands where {} should", detail::quote(here->name),
                              detail::quote(wanted->name)));
  }
  return fmt::format("{}", fmt::join(all, "; "));
}

InconsistentMetadata::InconsistentMetadata(std::string_view place, const Metadata& found,
                                           const Metadata& expected)
    : Error(ErrorCode::invalid_argument, "{}: the metadata differs: {}; keep such logs apart",
            place, differences(found, expected)) {}

}  // namespace preheat::heuristic
