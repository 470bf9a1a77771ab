#include <algorithm>

#include <preheat/detail/core/compression.hpp>

#include "value_format.hpp"

namespace preheat::detail {
namespace {

/// At best, zstd spends 4 bytes on a block of 128 KiB.
constexpr std::uint64_t best_zstd_ratio = 32 << 10;

[[noreturn]] void refuse_value(std::string_view fault) {
  throw Error(ErrorCode::damaged, "{}", fault);
}

/// The ranges from `from` to the end. Each ends with a piece.
std::vector<ValueRange> ranges_of_pieces(const std::vector<std::uint64_t>& offsets,
                                         std::uint64_t from) {
  // Long enough to repay a request, and short enough to keep every connection busy to the end.
  const std::uint64_t length = std::clamp<std::uint64_t>(offsets.back() / 32, 1 << 20, 32 << 20);
  std::vector<ValueRange> ranges;
  for (const std::uint64_t end : offsets) {
    if (end <= from || (end - from < length && end != offsets.back())) continue;
    ranges.push_back({from, end - from});
    from = end;
  }
  return ranges;
}

}  // namespace

ValueDecoder::ValueDecoder(ValueStart start, Read read, ArtifactType type, const Key& key,
                           const Trust& trust)
    : start_(std::move(start)), read_(std::move(read)), type_(type), entry_{key} {
  const std::string_view magic = start_.bytes.view().substr(0, magic_size);
  const bool has_manifest = magic == ValueManifest::magic;
  if (!has_manifest && magic != EntryHead::magic) refuse_value("it is not an entry");
  // Both versions give the size of their first part at the same offset.
  const std::size_t size = EntryHead::size_in(start_.bytes.view());
  if (size > 2 * limits::metadata_size) refuse_value("the entry's head gives impossible sizes");
  extend_start(size);
  manifest_.entry_head = start_.bytes.slice(0, size);
  if (has_manifest) read_manifest(size);
  check_signature(trust);

  head_ = EntryHead::read(manifest_.entry_head.view());
  if (head_.key_record != key.record()) entry_.key = Key::from_record(head_.key_record);
  if (head_.type != type.name() || entry_.key != key) {
    refuse_value("the entry belongs to another key");
  }
  const std::uint64_t pieces = (head_.content_size + value_piece_size - 1) / value_piece_size;
  if (head_.size != manifest_.entry_head.size() || head_.size % Bytes::alignment != 0 ||
      head_.content_size > limits::artifact_size ||
      (has_manifest && pieces != manifest_.stored_sizes.size())) {
    refuse_value("the entry's head gives impossible sizes");
  }
  if (!head_.metadata.empty()) entry_.metadata = Bytes::copy_of(head_.metadata);
  entry_.compile_time = head_.compile_time;
}

Entry ValueDecoder::finish(Download& download) {
  if (piece_offsets_.empty()) {
    entry_.content = content_of_version_1();
    return entry_;
  }
  if (start_.is_whole && start_.bytes.size() != piece_offsets_.back()) {
    refuse_value("the entry's content is cut short or damaged");
  }
  entry_.content = download.receive(type_, entry_.key, manifest_.entry_head.view(),
                                    head_.content_size, [&](auto& write) { read_pieces(write); });
  return entry_;
}

void ValueDecoder::extend_start(std::uint64_t size) {
  if (start_.is_whole || start_.bytes.size() >= size) return;
  std::string bytes(start_.bytes.view());
  const ValueRange rest{bytes.size(), size - bytes.size()};
  read_({&rest, 1}, [&](std::uint64_t at, std::string_view data) {
    bytes.resize(at);
    bytes += data;
  });
  start_.is_whole = bytes.size() < size;
  start_.bytes = std::move(bytes);
}

void ValueDecoder::read_manifest(std::size_t size) {
  if (!unseal(ValueManifest::magic, start_.bytes.view().substr(0, size))) {
    refuse_value("the entry's head fails its checksum");
  }
  InArchive archive(start_.bytes.slice(seal_size, size - seal_size));
  if (archive.read<std::uint32_t>() != ValueManifest::version) {
    throw Error(ErrorCode::unsupported_version, "a later release of preheat wrote the entry");
  }
  archive.read<std::uint32_t>();
  manifest_ = archive.read<ValueManifest>();
  piece_offsets_ = {size};
  for (const std::uint32_t stored : manifest_.stored_sizes) {
    if (stored == 0 || stored > value_piece_size) refuse_value("a piece has an impossible size");
    piece_offsets_.push_back(piece_offsets_.back() + stored);
  }
}

void ValueDecoder::check_signature(const Trust& trust) {
  std::optional<ValueSignature>& found = manifest_.signature;
  // A host that trusts anybody has no use for the digests.
  if (!trust.demands_signature()) {
    found.reset();
    return;
  }
  if (!found) throw Error(ErrorCode::untrusted, "it is not signed");
  if (!trust.allows(found->signer)) {
    throw Error(ErrorCode::untrusted, "it is signed by key {}, which is not in PREHEAT_TRUST",
                found->signer.fingerprint());
  }
  if (found->piece_digests.size() != manifest_.stored_sizes.size() ||
      !found->signer.has_signed(found->message_for(manifest_.entry_head.view()),
                                found->signature)) {
    throw Error(ErrorCode::untrusted, "it was changed after it was signed");
  }
}

Bytes ValueDecoder::content_of_version_1() {
  extend_start(head_.size + head_.content_size);
  const std::string_view body = start_.bytes.view().substr(head_.size);
  if (head_.content_size > body.size() * best_zstd_ratio) {
    refuse_value("the entry's head gives impossible sizes");
  }
  Bytes content = Bytes::create(head_.content_size, [&](std::span<char> out) {
    if (body.size() == out.size()) {
      body.copy(out.data(), out.size());
    } else if (!decompress(body, out)) {
      refuse_value("the entry's content is cut short or damaged");
    }
  });
  if (checksum_of(content.view()) != head_.content_checksum) {
    refuse_value("the entry's content fails its checksum");
  }
  return content;
}

void ValueDecoder::read_pieces(const Download::WriteAt& write) const {
  std::span<const Digest> digests;
  if (manifest_.signature) digests = manifest_.signature->piece_digests;
  PieceReader reader(piece_offsets_, digests, head_.content_size, write);
  reader.add(piece_offsets_.front(), start_.bytes.view().substr(piece_offsets_.front()));
  const auto ranges = ranges_of_pieces(piece_offsets_, start_.bytes.size());
  if (!ranges.empty()) read_(ranges, std::bind_front(&PieceReader::add, &reader));

  const auto checksum = reader.checksum();
  if (!checksum) refuse_value("the entry's content is cut short");
  if (checksum != head_.content_checksum) refuse_value("the entry's content fails its checksum");
}

}  // namespace preheat::detail
