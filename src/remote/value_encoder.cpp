#include <preheat/detail/core/compression.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/staged_file.hpp>

#include "value_format.hpp"

namespace preheat::detail {
namespace {

struct EncodedPiece {
  /// The content itself, or a frame; empty while the frame is in the scratch file.
  Bytes stored{};
  std::uint32_t size = 0;
  Digest digest{};
  bool is_compressed = false;
};

/// Compresses content piece by piece, in memory that does not grow with it.
class PieceEncoder {
 public:
  PieceEncoder(const Bytes& content, const ValueEncoding& encoding)
      : content_(content), encoding_(encoding) {}

  std::vector<EncodedPiece> encode() && {
    constexpr std::size_t batch = 4;
    const std::size_t count = (content_.size() + value_piece_size - 1) / value_piece_size;
    pieces_.resize(count);
    for (std::size_t first = 0; first < count; first += batch) {
      const std::size_t end = std::min(count, first + batch);
      parallel_for(end - first, [&](std::size_t n) { encode_piece(first + n); });
      // The first batch stays in memory, so that a small value needs no file.
      for (std::size_t i = first; first > 0 && i < end; ++i) set_aside(i);
      if (encoding_.on_progress) encoding_.on_progress();
    }
    if (scratch_) take_back();
    return std::move(pieces_);
  }

 private:
  void encode_piece(std::size_t i) {
    constexpr int level = 3;
    const Bytes plain = content_.slice(i * value_piece_size, value_piece_size);
    const auto frame = compress(plain.view(), has_room_ ? level : 0);
    const Bytes stored = frame.value_or(plain);
    pieces_[i] = {stored, static_cast<std::uint32_t>(stored.size()),
                  encoding_.signer ? sha256(stored.view()) : Digest(), frame.has_value()};
    release_pages(plain.view());
  }

  /// If there is no room for the frame, this piece and the later ones go uncompressed.
  void set_aside(std::size_t i) try {
    if (!pieces_[i].is_compressed) return;
    const std::string& folder = encoding_.scratch_folder;
    if (!scratch_) scratch_.emplace(exists(folder) ? folder : temporary_folder(), 0600);
    scratch_->file().write_at(scratch_size_, pieces_[i].stored.view());
    scratch_size_ += pieces_[i].size;
    pieces_[i].stored = {};
  } catch (const Error& error) {
    log(LogLevel::debug, "{}; uploading without compression", error.what());
    has_room_ = false;
    encode_piece(i);
  }

  void take_back() {
    const PassingThrough passing;
    Bytes frames = scratch_->file().contents();
    for (EncodedPiece& piece : pieces_) {
      if (!piece.stored.empty()) continue;
      piece.stored = frames.slice(0, piece.size);
      frames = frames.slice(piece.size);
    }
  }

  const Bytes& content_;
  const ValueEncoding& encoding_;
  std::vector<EncodedPiece> pieces_;
  std::optional<StagedFile> scratch_;
  std::uint64_t scratch_size_ = 0;
  bool has_room_ = true;
};

std::string encode_manifest(const Bytes& head, const std::vector<EncodedPiece>& pieces,
                            const PrivateKey* signer) {
  ValueManifest manifest{head};
  for (const EncodedPiece& piece : pieces) manifest.stored_sizes.push_back(piece.size);
  if (signer) {
    ValueSignature& signature = manifest.signature.emplace();
    for (const EncodedPiece& piece : pieces) signature.piece_digests.push_back(piece.digest);
    signature.signer = signer->public_key();
    signature.signature = signer->sign(signature.message_for(head.view()));
  }
  const std::string fields = encode(manifest);
  const auto size = static_cast<std::uint32_t>(EntryHead::prefix_size + fields.size());
  return seal(ValueManifest::magic, encode(ValueManifest::version, size) + fields);
}

}  // namespace

Body encode_value(ArtifactType type, const Entry& entry, const ValueEncoding& encoding) {
  const Bytes head = encode_entry_head(type, entry);
  const std::vector<EncodedPiece> pieces = PieceEncoder(entry.content, encoding).encode();
  // Version 1 serves wherever it can, since hosts on release 0.2.0 read only that.
  const bool needs_manifest = encoding.signer != nullptr || pieces.size() > 1;
  Body value(needs_manifest ? encode_manifest(head, pieces, encoding.signer) : head);
  for (const EncodedPiece& piece : pieces) value.append(piece.stored);
  return value;
}

}  // namespace preheat::detail
