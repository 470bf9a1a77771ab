#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/operators/operator.hpp>

namespace preheat::detail {

/// An operator as its database holds it: in one entry, and so whole or not at all.
/// docs/formats/operator.md has the format.
struct StoredOperator {
  std::string type{};
  Bytes config{};  ///< In the encoding of `OutArchive`.
  OperatorFiles files{};

  Entry pack(const Key& key) const {
    Index index{type, config};
    std::uint64_t end = 0;
    for (const auto& [name, file] : files) {
      const std::uint64_t start = end + -end % Bytes::alignment;
      index.places[name] = {start, file.size()};
      end = start + file.size();
    }
    Bytes content = Bytes::create(end, [&](std::span<char> out) {
      std::ranges::fill(out, '\0');
      for (const auto& [name, file] : files) {
        file.view().copy(out.data() + index.places[name].first, file.size());
      }
    });
    return {key, std::move(content), std::string(magic) + encode(index)};
  }

  /// Throws an `Error` if the entry is no operator. The files share the entry's memory.
  static StoredOperator unpack(const Entry& entry) {
    if (!entry.metadata.view().starts_with(magic)) {
      throw Error(ErrorCode::wrong_format, "the entry was not written by an OperatorCache");
    }
    auto index = decode<Index>(entry.metadata.slice(magic.size()));
    StoredOperator stored{std::move(index.type), std::move(index.config)};
    for (const auto& [name, place] : index.places) {
      const auto [start, size] = place;
      if (start > entry.content.size() || size > entry.content.size() - start) {
        throw Error(ErrorCode::damaged, "the file {} lies outside the entry", quote(name));
      }
      stored.files.emplace(name, entry.content.slice(start, size));
    }
    return stored;
  }

 private:
  static constexpr std::string_view magic = "PHOPERAT";

  struct Index {
    std::string type{};
    Bytes config{};
    /// Each file's offset in the content, and its size.
    std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> places{};

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & type & config & places;
    }
  };
};

}  // namespace preheat::detail
