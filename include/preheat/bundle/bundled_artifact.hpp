#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>

#include <preheat/core/artifact.hpp>

namespace preheat {

/// An artifact in a bundle's index.
struct BundledArtifact {
  ArtifactType type = ArtifactType::inductor;
  Bytes key_record{};
  Bytes metadata{};
  std::chrono::nanoseconds compile_time{};
  /// Where the content lies in the decoded blocks, taken end to end.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::string_view key_text() const { return Key::text_in(key_record.view()); }
  Key key() const { return Key::from_record(key_record.view()); }
  Entry entry(Bytes content) const { return {key(), std::move(content), metadata, compile_time}; }
  /// What the index is sorted by.
  std::pair<std::string_view, std::string_view> name() const { return {type.name(), key_text()}; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    Bytes type_name(type.name(), nullptr);
    archive & type_name & key_record & metadata & compile_time & offset & size;
    if constexpr (Archive::is_loading::value) type = ArtifactType(type_name.view());
  }
};

}  // namespace preheat
