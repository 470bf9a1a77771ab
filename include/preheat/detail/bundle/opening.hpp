#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <preheat/detail/bundle/blocks.hpp>
#include <preheat/detail/bundle/format.hpp>

namespace preheat::detail {

/// A bundle whose header, signature and index have been checked.
struct OpenedBundle {
  std::uint64_t size = 0;
  Checksum fingerprint{};
  std::optional<PublicKey> signer{};
  std::vector<BundledArtifact> artifacts{};
  std::unique_ptr<const Blocks> blocks{};
};

/// What `parse` gives. An error in it is told as damage to a part of the bundle.
template <class Parse>
auto parse_part(std::string_view name, std::string_view part, Parse parse) try {
  return parse();
} catch (const Error& error) {
  BundleHeader::refuse_damaged(name, fmt::format("{}: {}", part, error.what()));
}

inline std::optional<BundleSignature> check_signature(const Bytes& section, const Bytes& index,
                                                      const Trust& trust, std::string_view name) {
  if (section.empty()) {
    if (!trust.demands_signature()) return std::nullopt;
    throw Error(ErrorCode::untrusted, "{} is not signed, and PREHEAT_TRUST demands a signature",
                name);
  }
  auto signed_by =
      parse_part(name, "its signature", [&] { return decode<BundleSignature>(section); });
  if (!signed_by.signer.has_signed(signed_by.message_for(index.view()), signed_by.signature)) {
    throw Error(ErrorCode::untrusted, "{} was changed after it was signed", name);
  }
  if (!trust.allows(signed_by.signer)) {
    throw Error(ErrorCode::untrusted, "{} is signed by key {}, which is not in PREHEAT_TRUST", name,
                signed_by.signer.fingerprint());
  }
  return signed_by;
}

inline void check_artifacts(const std::vector<BundledArtifact>& artifacts,
                            std::uint64_t content_size) {
  for (const BundledArtifact& artifact : artifacts) {
    if (artifact.size > std::min(content_size, limits::artifact_size) ||
        artifact.offset > content_size - artifact.size ||
        artifact.metadata.size() > limits::metadata_size ||
        artifact.key_text().size() > limits::key_size) {
      throw Error(ErrorCode::damaged, "an artifact is out of bounds");
    }
  }
  if (std::ranges::adjacent_find(artifacts, std::greater_equal(), &BundledArtifact::name) !=
      artifacts.end()) {
    throw Error(ErrorCode::damaged, "the artifacts are out of order");
  }
}

/// Throws an `Error` that says what is wrong with the bundle `name`. Reads no block.
inline OpenedBundle open_bundle(const std::string& name, const ReadAt& read_at, std::uint64_t size,
                                const Trust& trust) {
  const auto header = BundleHeader::read(read_at(0, BundleHeader::size).view(), size, name);
  const Bytes tail = read_at(header.index_offset, size - header.index_offset);
  if (checksum_of(tail.view()) != header.tail_checksum) {
    BundleHeader::refuse_damaged(name, "its index");
  }
  Bytes index = tail.slice(0, header.index_stored_size);
  if (header.index_size != index.size()) {
    index = Bytes::create(header.index_size, [&](std::span<char> out) {
      if (!decompress(index.view(), out)) BundleHeader::refuse_damaged(name, "its index");
    });
  }
  auto signature = check_signature(tail.slice(header.index_stored_size), index, trust, name);

  check_artifact_count(
      parse_part(name, "its index", [&] { return InArchive(index).read<std::uint64_t>(); }), name);
  auto parts = parse_part(name, "its index", [&] { return decode<BundleIndex>(index); });
  if (signature && signature->block_digests.size() != parts.second.size()) {
    BundleHeader::refuse_damaged(name, "its signature");
  }

  OpenedBundle bundle{
      .size = size, .fingerprint = header.tail_checksum, .artifacts = std::move(parts.first)};
  if (signature) bundle.signer = signature->signer;
  bundle.blocks = std::make_unique<Blocks>(
      name, read_at, std::move(parts.second),
      signature ? std::move(signature->block_digests) : std::vector<Digest>());
  if (bundle.blocks->stored_end() != header.index_offset) {
    BundleHeader::refuse_damaged(name, "its index");
  }
  parse_part(name, "its index", [&] {
    check_artifacts(bundle.artifacts, bundle.blocks->start(bundle.blocks->count()));
  });
  return bundle;
}

}  // namespace preheat::detail
