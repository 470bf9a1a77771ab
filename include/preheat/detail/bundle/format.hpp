#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <preheat/bundle/bundled_artifact.hpp>
#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/detail/core/seal.hpp>

// The parts of a bundle. docs/formats/bundle.md has the layout.

namespace preheat::detail {

inline void list_in(CacheInfo::Items& items, const BundledArtifact& artifact) {
  items[artifact.type].push_back({std::string(artifact.key_text()), artifact.size});
}

inline void check_artifact_count(std::uint64_t count, std::string_view name) {
  if (count <= limits::bundle_artifacts) return;
  throw Error(ErrorCode::limit_exceeded, "{} has {} artifacts, and the limit is {}", name,
              format_count(count), format_count(limits::bundle_artifacts));
}

/// The most that a block decodes to.
inline constexpr std::size_t block_size = 4 << 20;

struct BlockInfo {
  std::uint32_t size = 0;
  /// Equal to `size` if the block is stored raw.
  std::uint32_t stored_size = 0;
  Checksum checksum{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & size & stored_size & checksum.bytes;
  }
};

using BundleIndex = std::pair<std::vector<BundledArtifact>, std::vector<BlockInfo>>;

/// The most that a stored index may claim to decode to, so that a small file cannot ask for much.
constexpr std::uint64_t largest_index_in(std::uint64_t stored_size) {
  return 64 * stored_size + (1 << 20);
}

/// The index holds only checksums, which can be forged, so a signature brings digests of its own.
struct BundleSignature {
  PublicKey signer{};
  Signature signature{};
  std::vector<Digest> block_digests{};

  std::string message_for(std::string_view index) const {
    return encode(std::string_view("preheat bundle 1"), sha256(index), block_digests);
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & signer.bytes & signature & block_digests;
  }
};

struct BundleHeader {
  static constexpr std::string_view magic = "preheatB";
  static constexpr std::uint32_t version = 1;
  static constexpr std::size_t size = seal_size + 4 + 4 * 8 + sizeof(Checksum);

  std::uint64_t bundle_size = 0;
  std::uint64_t index_offset = 0;
  std::uint64_t index_stored_size = 0;
  std::uint64_t index_size = 0;
  /// Of everything from the index on.
  Checksum tail_checksum{};

  std::string write() const {
    return seal(magic, encode(version, bundle_size, index_offset, index_stored_size, index_size,
                              tail_checksum.bytes));
  }

  /// The size of the bundle that starts with these bytes, unverified.
  static std::uint64_t claimed_size(std::string_view start) {
    if (start.size() < size) return start.size();
    return InArchive(Bytes(start.substr(seal_size + 4), nullptr)).read<std::uint64_t>();
  }

  /// Reads the first `size` bytes of the bundle `name`, which has `actual_size` in all.
  static BundleHeader read(std::string_view start, std::uint64_t actual_size,
                           std::string_view name) {
    if (start.size() < size && magic.starts_with(start.substr(0, magic_size)) && !start.empty()) {
      throw Error(ErrorCode::truncated, "{} is cut short (only {} bytes); copy it again", name,
                  actual_size);
    }
    const auto body = unseal(magic, start);
    if (!body && (start.starts_with(magic) || is_intact(start))) refuse_damaged(name, "its header");
    if (!body) {
      throw Error(ErrorCode::wrong_format, "{} is not a preheat bundle{}", name,
                  start.empty() ? ": it is empty" : "");
    }

    InArchive archive(Bytes(*body, nullptr));
    if (const auto found = archive.read<std::uint32_t>(); found != version) {
      throw Error(ErrorCode::unsupported_version,
                  "{} has format version {}, and this preheat reads version {}; upgrade it", name,
                  found, version);
    }
    BundleHeader header;
    archive >> header.bundle_size >> header.index_offset >> header.index_stored_size >>
        header.index_size >> header.tail_checksum.bytes;
    header.check_sizes(actual_size, name);
    return header;
  }

  [[noreturn]] static void refuse_damaged(std::string_view name, std::string_view part) {
    throw Error(ErrorCode::damaged, "{} is damaged (in {}); copy it again", name, part);
  }

 private:
  void check_sizes(std::uint64_t actual_size, std::string_view name) const {
    if (actual_size < bundle_size) {
      throw Error(ErrorCode::truncated, "{} is cut short ({} of {} bytes); copy it again", name,
                  format_count(actual_size), format_count(bundle_size));
    }
    if (actual_size > bundle_size) {
      throw Error(ErrorCode::damaged, "{} is damaged ({} stray bytes follow it); copy it again",
                  name, format_count(actual_size - bundle_size));
    }
    if (index_offset < size || index_offset > bundle_size ||
        index_stored_size > bundle_size - index_offset || index_size < index_stored_size ||
        index_size > largest_index_in(index_stored_size)) {
      refuse_damaged(name, "its header");
    }
  }
};

}  // namespace preheat::detail
