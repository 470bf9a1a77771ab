#pragma once

#include <span>
#include <string>

#include <preheat/detail/core/compression.hpp>
#include <preheat/detail/store/entry_format.hpp>

// An entry as a server holds it: as on disk, but with the content compressed where that pays.
// docs/formats/remote.md has the layout.

namespace preheat::detail {

inline Bytes encode_value(ArtifactType type, const Entry& entry) {
  constexpr int level = 3;
  std::string value = encode_entry_head(type, entry);
  value += compress(entry.content.view(), level).value_or(entry.content).view();
  return value;
}

/// Throws an `Error` unless every byte is intact and the entry is the one of this type and key.
inline Entry decode_value(const Bytes& value, ArtifactType type, const Key& key) {
  const EntryHead head = EntryHead::read(value.view());
  // At best, zstd spends 4 bytes on a block of 128 KiB.
  constexpr std::uint64_t best_ratio = 32 << 10;
  if (head.size > value.size() || head.content_size > limits::artifact_size ||
      head.content_size > (value.size() - head.size) * best_ratio) {
    throw Error(ErrorCode::damaged, "the entry's head gives impossible sizes");
  }
  const std::string_view body = value.view().substr(head.size);
  const Bytes whole = Bytes::create(head.size + head.content_size, [&](std::span<char> out) {
    const bool is_raw = body.size() == head.content_size;
    value.view().copy(out.data(), is_raw ? out.size() : head.size);
    if (!is_raw && !decompress(body, out.subspan(head.size))) {
      throw Error(ErrorCode::damaged, "the entry's content is cut short or damaged");
    }
  });
  return decode_entry(whole, type, key);
}

}  // namespace preheat::detail
