#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/compression.hpp>
#include <preheat/detail/core/mutex.hpp>

namespace preheat::detail {

/// Gives up to `size` of a bundle's bytes, from `offset` on.
using ReadAt = std::function<Bytes(std::uint64_t offset, std::size_t size)>;

/// A bundle's blocks, each checked as it is read. The last few that were decoded are kept.
class Blocks {
 public:
  static constexpr std::size_t kept = 16;

  /// `digests` is empty unless the bundle is signed.
  Blocks(std::string name, ReadAt read_at, std::vector<BlockInfo> blocks,
         std::vector<Digest> digests)
      : name_(std::move(name)),
        read_at_(std::move(read_at)),
        blocks_(std::move(blocks)),
        digests_(std::move(digests)) {
    for (const BlockInfo& block : blocks_) {
      if (block.size > block_size || block.stored_size > block.size || block.stored_size == 0) {
        BundleHeader::refuse_damaged(name_, "its index");
      }
      starts_.push_back(starts_.back() + block.size);
      stored_starts_.push_back(stored_starts_.back() + block.stored_size);
    }
  }

  std::size_t count() const { return blocks_.size(); }
  /// Where block `i` starts among the decoded blocks. `i` may be `count()`.
  std::uint64_t start(std::size_t i) const { return starts_[i]; }
  /// Where the blocks end in the bundle.
  std::uint64_t stored_end() const { return stored_starts_.back(); }
  std::size_t block_at(std::uint64_t offset) const {
    return std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
  }

  const BlockInfo& info(std::size_t i) const { return blocks_[i]; }

  Bytes stored(std::size_t i) const {
    Bytes bytes = read_at_(stored_starts_[i], blocks_[i].stored_size);
    if (bytes.size() != blocks_[i].stored_size ||
        checksum_of(bytes.view()) != blocks_[i].checksum ||
        (!digests_.empty() && sha256(bytes.view()) != digests_[i])) {
      refuse(i);
    }
    return bytes;
  }

  Bytes decoded(std::size_t i) const {
    if (auto known = recall(i)) return std::move(*known);
    Bytes bytes = stored(i);
    if (bytes.size() == blocks_[i].size) return bytes;
    return Bytes::create(blocks_[i].size, [&](std::span<char> out) {
      if (!decompress(bytes.view(), out)) refuse(i);
    });
  }

  /// As `decoded`, for a block that will be wanted again.
  Bytes decoded_and_kept(std::size_t i) const {
    Bytes bytes = decoded(i);
    const std::scoped_lock lock(mutex_);
    std::erase_if(recent_, [&](const auto& block) { return block.first == i; });
    recent_.emplace_back(i, bytes);
    if (recent_.size() > kept) recent_.pop_front();
    return bytes;
  }

 private:
  std::optional<Bytes> recall(std::size_t i) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [number, bytes] : recent_) {
      if (number == i) return bytes;
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse(std::size_t i) const {
    BundleHeader::refuse_damaged(name_, fmt::format("block {} of {}", i + 1, count()));
  }

  std::string name_;
  ReadAt read_at_;
  std::vector<BlockInfo> blocks_;
  std::vector<Digest> digests_;
  std::vector<std::uint64_t> starts_{0};
  std::vector<std::uint64_t> stored_starts_{BundleHeader::size};
  mutable Mutex mutex_;
  mutable std::deque<std::pair<std::size_t, Bytes>> recent_;
};

}  // namespace preheat::detail
