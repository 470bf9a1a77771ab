#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/detail/core/seal.hpp>

// An entry as bytes: a head, and then the content. docs/formats/entry.md has the layout.

namespace preheat::detail {

/// The views point into the bytes that the head was read from.
struct EntryHead {
  static constexpr std::string_view magic = "preheatE";
  static constexpr std::uint32_t version = 1;
  /// Enough of an entry to tell the size of its head.
  static constexpr std::size_t prefix_size = seal_size + 8;

  std::uint32_t size = 0;
  std::uint64_t content_size = 0;
  Checksum content_checksum{};
  std::chrono::nanoseconds compile_time{};
  std::string_view type{};
  std::string_view key_record{};
  std::string_view metadata{};

  /// The size that the head claims, unverified.
  static std::uint32_t size_in(std::string_view start) {
    if (start.size() < prefix_size) throw Error(ErrorCode::damaged, "the entry is cut short");
    return InArchive(Bytes(start.substr(prefix_size - 4), nullptr)).read<std::uint32_t>();
  }

  /// Verifies and reads the head at the start of `bytes`.
  static EntryHead read(std::string_view bytes) {
    const auto body = unseal(magic, bytes.substr(0, size_in(bytes)));
    if (!body) throw Error(ErrorCode::damaged, "the entry's head fails its checksum");
    InArchive archive(Bytes(*body, nullptr));
    if (archive.read<std::uint32_t>() != version) {
      throw Error(ErrorCode::unsupported_version, "a later release of preheat wrote the entry");
    }
    EntryHead head;
    archive >> head.size >> head.content_size >> head.content_checksum.bytes >> head.compile_time;
    head.type = archive.read<Bytes>().view();
    head.key_record = archive.read<Bytes>().view();
    head.metadata = archive.read<Bytes>().view();
    return head;
  }
};

/// What goes before the content. Its size keeps the content aligned.
inline std::string encode_entry_head(ArtifactType type, const Entry& entry) {
  check_limits(entry);
  const std::string fields =
      encode(std::uint64_t{entry.content.size()}, checksum_of(entry.content.view()).bytes,
             entry.compile_time, type.name(), entry.key.record(), entry.metadata);
  const std::size_t unpadded = EntryHead::prefix_size + fields.size();
  const std::size_t padding = -unpadded % Bytes::alignment;
  return seal(EntryHead::magic,
              encode(EntryHead::version, static_cast<std::uint32_t>(unpadded + padding)) + fields +
                  std::string(padding, '\0'));
}

/// The entry in `bytes`, whose memory it shares. Throws an `Error` unless every byte is intact
/// and the entry is the one of this type and key.
inline Entry decode_entry(const Bytes& bytes, ArtifactType type, const Key& key) {
  const EntryHead head = EntryHead::read(bytes.view());
  // A key that was typed as text lacks the fields that the entry has.
  Entry entry{head.key_record == key.record() ? key : Key::from_record(head.key_record)};
  if (head.type != type.name() || entry.key != key) {
    throw Error(ErrorCode::damaged, "the entry belongs to another key");
  }
  if (bytes.size() != head.size + head.content_size ||
      checksum_of(bytes.view().substr(head.size)) != head.content_checksum) {
    throw Error(ErrorCode::damaged, "the entry's content fails its checksum");
  }
  entry.content = bytes.slice(head.size);
  if (!head.metadata.empty()) {
    entry.metadata = bytes.slice(head.metadata.data() - bytes.data(), head.metadata.size());
  }
  entry.compile_time = head.compile_time;
  return entry;
}

}  // namespace preheat::detail
