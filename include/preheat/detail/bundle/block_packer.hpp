#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include <preheat/detail/bundle/output.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/progress.hpp>

namespace preheat::detail {

/// Packs contents into blocks, each distinct one once, and compresses the blocks on all cores.
/// The blocks depend only on the order of the contents.
class BlockPacker {
 public:
  BlockPacker(BundleOutput& output, int level, ProgressCounter& progress)
      : output_(output), level_(level), progress_(progress), end_(output.decoded_size()) {}

  /// Gives the content's offset in the decoded blocks.
  std::uint64_t add(const Bytes& content, const Checksum& checksum) {
    if (content.empty()) return 0;
    const auto [known, is_new] = offsets_.try_emplace(checksum, end_);
    if (!is_new) {
      progress_.add(content.size());
      return known->second;
    }
    // Content that fits one block is never split, so that reading it decodes just one.
    for (std::size_t at = 0; at < content.size(); at += block_size) {
      Bytes piece = content.slice(at, block_size);
      if (open_.size + piece.size() > block_size) close_block();
      open_.size += piece.size();
      open_.pieces.push_back(std::move(piece));
    }
    return std::exchange(end_, end_ + content.size());
  }

  void close_block() {
    if (open_.size > 0) closed_.push_back(std::exchange(open_, {}));
  }

  /// Writes the blocks that are closed.
  void flush() {
    std::vector<std::optional<StoredBlock>> ready(closed_.size());
    std::size_t written = 0;
    std::mutex writing;
    parallel_for(closed_.size(), [&](std::size_t i) {
      StoredBlock block = store(std::exchange(closed_[i], {}));
      const std::scoped_lock lock(writing);
      ready[i] = std::move(block);
      for (; written < ready.size() && ready[written]; ready[written++].reset()) {
        output_.append(*ready[written]);
        progress_.add(ready[written]->info.size);
      }
    });
    closed_.clear();
  }

 private:
  struct Block {
    std::vector<Bytes> pieces;
    std::size_t size = 0;
  };

  StoredBlock store(const Block& block) const {
    const auto join = [&](std::span<char> out) {
      char* next = out.data();
      for (const Bytes& piece : block.pieces) next += piece.view().copy(next, piece.size());
    };
    const Bytes raw = block.pieces.size() == 1 ? block.pieces[0] : Bytes::create(block.size, join);
    return output_.prepare(compress(raw.view(), level_).value_or(raw), block.size);
  }

  BundleOutput& output_;
  int level_;
  ProgressCounter& progress_;
  std::unordered_map<Checksum, std::uint64_t> offsets_;
  std::uint64_t end_;
  Block open_;
  std::vector<Block> closed_;
};

}  // namespace preheat::detail
