#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <preheat/detail/bundle/blocks.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/staged_file.hpp>

// Taking contents out of a bundle's blocks.

namespace preheat::detail {

/// Hands `take(at, piece)` each block's share of the content, on all cores.
template <class Take>
void for_each_piece(const Blocks& blocks, const BundledArtifact& artifact, Take take) {
  if (artifact.size == 0) return;
  const std::uint64_t end = artifact.offset + artifact.size;
  const std::size_t first = blocks.block_at(artifact.offset);
  parallel_for(blocks.block_at(end - 1) - first + 1, [&](std::size_t n) {
    const std::size_t i = first + n;
    const std::uint64_t from = std::max(artifact.offset, blocks.start(i));
    const std::uint64_t size = std::min(end, blocks.start(i + 1)) - from;
    const bool has_neighbours = size < blocks.start(i + 1) - blocks.start(i);
    const Bytes block = has_neighbours ? blocks.decoded_and_kept(i) : blocks.decoded(i);
    take(from - artifact.offset, block.view().substr(from - blocks.start(i), size));
  });
}

inline Bytes content_on_heap(const Blocks& blocks, const BundledArtifact& artifact) {
  return Bytes::create(artifact.size, [&](std::span<char> out) {
    for_each_piece(blocks, artifact, [&](std::uint64_t at, std::string_view piece) {
      piece.copy(out.data() + at, piece.size());
    });
  });
}

/// For content that is only passing through: if it is very large, it is joined in a mapped file.
inline Bytes content_in_passing(const Blocks& blocks, const BundledArtifact& artifact,
                                const std::string& scratch) {
  if (artifact.size > most_on_heap) {
    try {
      const StagedFile joined(scratch.empty() ? temporary_folder() : scratch, 0600);
      for_each_piece(blocks, artifact, [&](std::uint64_t at, std::string_view piece) {
        joined.file().write_at(at, piece);
      });
      return joined.file().contents();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::damaged) throw;
      log(LogLevel::debug, "{}; using memory instead", error.what());
    }
  }
  return content_on_heap(blocks, artifact);
}

using VisitContent = std::function<void(const BundledArtifact&, Bytes)>;

/// Visits artifacts that each lie within one block, and are sorted by offset. A few blocks at a
/// time are decoded on all cores, and then their artifacts are shared out among all cores.
inline void visit_within_blocks(const Blocks& blocks, std::span<const BundledArtifact* const> rest,
                                const VisitContent& visit) {
  const std::size_t batch_blocks = 2 * core_count();
  while (!rest.empty()) {
    std::vector<std::size_t> numbers;
    std::vector<std::size_t> slot_of;
    for (const BundledArtifact* artifact : rest) {
      const std::size_t number = blocks.block_at(artifact->offset);
      if (numbers.empty() || numbers.back() != number) {
        if (numbers.size() == batch_blocks) break;
        numbers.push_back(number);
      }
      slot_of.push_back(numbers.size() - 1);
    }

    std::vector<Bytes> decoded(numbers.size());
    parallel_for(numbers.size(), [&](std::size_t i) { decoded[i] = blocks.decoded(numbers[i]); });
    parallel_for(slot_of.size(), [&](std::size_t i) {
      const std::uint64_t at = rest[i]->offset - blocks.start(numbers[slot_of[i]]);
      visit(*rest[i], decoded[slot_of[i]].slice(at, rest[i]->size));
    });
    rest = rest.subspan(slot_of.size());
  }
}

inline void visit_contents(const Blocks& blocks, std::vector<const BundledArtifact*> artifacts,
                           const std::string& scratch, const VisitContent& visit) {
  std::ranges::stable_sort(artifacts, {}, &BundledArtifact::offset);
  const auto others = std::ranges::stable_partition(artifacts, [&](const BundledArtifact* each) {
    return each->size > 0 &&
           each->offset + each->size <= blocks.start(blocks.block_at(each->offset) + 1);
  });
  visit_within_blocks(blocks, {artifacts.begin(), others.begin()}, visit);
  for (const BundledArtifact* each : others) {
    visit(*each, content_in_passing(blocks, *each, scratch));
  }
}

}  // namespace preheat::detail
