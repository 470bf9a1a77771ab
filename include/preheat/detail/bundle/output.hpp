#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/compression.hpp>

namespace preheat::detail {

/// A block as it is stored.
struct StoredBlock {
  Bytes bytes{};
  BlockInfo info{};
  /// Only in a bundle that is signed.
  Digest digest{};
};

/// Lays a bundle out: the blocks in order, then the index and the signature, and last the header.
class BundleOutput {
 public:
  using WriteAt = std::function<void(std::uint64_t offset, std::string_view data)>;

  BundleOutput(WriteAt write_at, const PrivateKey* signer)
      : write_at_(std::move(write_at)), signer_(signer) {}

  /// Checksums what is stored for `size` bytes of content. May be called from any thread.
  StoredBlock prepare(Bytes stored, std::size_t size) const {
    const BlockInfo info{static_cast<std::uint32_t>(size),
                         static_cast<std::uint32_t>(stored.size()), checksum_of(stored.view())};
    const Digest digest = signer_ ? sha256(stored.view()) : Digest();
    return {std::move(stored), info, digest};
  }

  void append(const StoredBlock& block) {
    write_at_(end_, block.bytes.view());
    end_ += block.bytes.size();
    decoded_size_ += block.info.size;
    blocks_.push_back(block.info);
    signature_.block_digests.push_back(block.digest);
  }

  /// What the blocks so far decode to.
  std::uint64_t decoded_size() const { return decoded_size_; }

  /// `artifacts` must be sorted by name.
  void finish(const std::vector<BundledArtifact>& artifacts, int level) {
    const std::string index = encode(artifacts, blocks_);
    const auto compressed = compress(index, level);
    const bool believable = compressed && index.size() <= largest_index_in(compressed->size());
    std::string tail(believable ? compressed->view() : index);

    BundleHeader header{
        .index_offset = end_, .index_stored_size = tail.size(), .index_size = index.size()};
    if (signer_) {
      signature_.signer = signer_->public_key();
      signature_.signature = signer_->sign(signature_.message_for(index));
      tail += encode(signature_);
    }
    header.bundle_size = end_ + tail.size();
    header.tail_checksum = checksum_of(tail);
    write_at_(end_, tail);
    write_at_(0, header.write());
  }

 private:
  WriteAt write_at_;
  const PrivateKey* signer_;
  std::uint64_t end_ = BundleHeader::size;
  std::uint64_t decoded_size_ = 0;
  std::vector<BlockInfo> blocks_;
  BundleSignature signature_;
};

}  // namespace preheat::detail
