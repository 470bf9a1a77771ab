#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/detail/core/piece_checksum.hpp>
#include <preheat/detail/store/download.hpp>

namespace preheat::detail {

/// Content is compressed and checked in pieces of this size, which are those of `checksum_of`.
inline constexpr std::size_t value_piece_size = 4 << 20;

/// Turns the bytes of a value into its content, as they come. Several pieces may be under way at
/// once, and only a compressed one is held whole. A piece that fails a check throws an `Error`.
class PieceReader {
 public:
  /// `offsets` says where each piece starts in the value, and where the last one ends. `digests`
  /// has those of a signature, or is empty.
  PieceReader(std::span<const std::uint64_t> offsets, std::span<const Digest> digests,
              std::uint64_t content_size, const Download::WriteAt& write)
      : offsets_(offsets),
        digests_(digests),
        content_size_(content_size),
        write_(write),
        checksums_(offsets.size() - 1) {}

  /// Takes bytes at an offset in the value. Those that have come before are passed over.
  void add(std::uint64_t at, std::string_view data);

  /// The checksum of the content; nothing if a piece is missing.
  std::optional<Checksum> checksum() const;

 private:
  struct Piece {
    std::uint64_t received = 0;
    /// The last bytes received, which are not yet written.
    std::string held;
    Sha256 digest;
    PieceChecksum checksum;
  };

  void add_to_piece(std::size_t i, std::uint64_t at, std::string_view part);

  std::span<const std::uint64_t> offsets_;
  std::span<const Digest> digests_;
  std::uint64_t content_size_;
  const Download::WriteAt& write_;
  std::vector<std::optional<Checksum>> checksums_;
  std::map<std::size_t, Piece> under_way_;
  std::vector<char> decoded_;
};

}  // namespace preheat::detail
