#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include <preheat/detail/bundle/amending.hpp>
#include <preheat/detail/bundle/assembly.hpp>
#include <preheat/detail/bundle/opening.hpp>

namespace preheat::detail {
namespace {

auto blocks_under(const Blocks& blocks, const BundledArtifact& artifact) {
  if (artifact.size == 0) return std::views::iota(std::size_t{0}, std::size_t{0});
  return std::views::iota(blocks.block_at(artifact.offset),
                          blocks.block_at(artifact.offset + artifact.size - 1) + 1);
}

bool lies_in(const Blocks& blocks, const std::vector<bool>& chosen,
             const BundledArtifact& artifact) {
  return std::ranges::all_of(blocks_under(blocks, artifact), [&](auto i) { return chosen[i]; });
}

/// The blocks that hold nothing but whole artifacts that are kept.
std::vector<bool> reusable_blocks(const Blocks& blocks, std::vector<const BundledArtifact*> kept) {
  std::ranges::sort(kept, {}, &BundledArtifact::offset);
  std::vector<bool> reusable(blocks.count(), true);
  // A short last block is filled up, or each small change would leave one more of them.
  if (!reusable.empty()) reusable.back() = blocks.info(blocks.count() - 1).size >= block_size / 4;

  // A block that is dropped takes along its artifacts, which leave gaps in their other blocks.
  for (std::vector<bool> before; before != reusable;) {
    before = reusable;
    std::uint64_t covered = 0;
    const auto skip_to = [&](std::uint64_t offset) {
      const BundledArtifact gap{.offset = covered, .size = offset - std::min(offset, covered)};
      for (const std::size_t i : blocks_under(blocks, gap)) reusable[i] = false;
    };
    for (const BundledArtifact* artifact : kept) {
      if (!lies_in(blocks, before, *artifact)) continue;
      skip_to(artifact->offset);
      covered = std::max(covered, artifact->offset + artifact->size);
    }
    skip_to(blocks.start(blocks.count()));
  }
  return reusable;
}

/// For each block, how much that comes before it is dropped.
std::vector<std::uint64_t> dropped_before(const Blocks& blocks, const std::vector<bool>& chosen) {
  std::vector<std::uint64_t> sizes = {0};
  for (std::size_t i = 0; i < blocks.count(); ++i) {
    sizes.push_back(sizes.back() + (chosen[i] ? 0 : blocks.info(i).size));
  }
  return sizes;
}

}  // namespace

void copy_blocks(const Blocks& blocks, const std::vector<bool>& chosen, BundleOutput& output,
                 const Progress& progress) {
  ProgressCounter copied(progress, blocks.count());
  // One thread writes a block while the others read theirs.
  std::map<std::size_t, std::optional<StoredBlock>> ready;
  std::size_t next = 0;
  std::mutex writing;
  const std::size_t batch = 8 * core_count();
  for (std::size_t first = 0; first < blocks.count(); first += batch) {
    parallel_for(std::min(batch, blocks.count() - first), [&](std::size_t n) {
      const std::size_t i = first + n;
      std::optional<StoredBlock> block;
      if (chosen[i]) block = output.prepare(blocks.stored(i), blocks.info(i).size);
      const std::scoped_lock lock(writing);
      for (ready[i] = std::move(block); ready.contains(next); ready.erase(next++)) {
        if (ready[next]) output.append(*ready[next]);
        copied.add(1);
      }
    });
  }
}

void write_amended(const File& file, const Bundle* base, const std::vector<BundledArtifact>& kept,
                   std::vector<BundleItem> added, const SaveOptions& options) {
  const auto write_at = [&](std::uint64_t offset, std::string_view data) {
    file.write_at(offset, data);
    // A bundle that takes another's place is synced first.
    if (base != nullptr) file.start_writeback(offset, data.size());
  };
  BundleOutput output(write_at, options.signer);
  std::vector<BundledArtifact> in_place;
  if (!kept.empty()) {
    const Blocks& blocks = *base->opened().blocks;
    std::vector<const BundledArtifact*> all;
    all.reserve(kept.size());
    for (const BundledArtifact& artifact : kept) all.push_back(&artifact);
    const std::vector<bool> reused = reusable_blocks(blocks, all);
    copy_blocks(blocks, reused, output, step_of(options.progress, 0, 2));

    const std::vector<std::uint64_t> shifts = dropped_before(blocks, reused);
    for (const BundledArtifact& artifact : kept) {
      if (!lies_in(blocks, reused, artifact)) {
        added.push_back(base->item(artifact));
        continue;
      }
      in_place.push_back(artifact);
      in_place.back().offset =
          artifact.size == 0 ? 0 : artifact.offset - shifts[blocks.block_at(artifact.offset)];
    }
  }
  SaveOptions rest = options;
  if (!kept.empty()) rest.progress = step_of(options.progress, 1, 2);
  assemble_bundle(added, std::move(output), rest, std::move(in_place));
}

}  // namespace preheat::detail
