#pragma once

#include <vector>

#include <preheat/bundle/options.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/detail/bundle/blocks.hpp>
#include <preheat/detail/bundle/output.hpp>
#include <preheat/detail/core/file.hpp>

// Changing a bundle without decoding the parts that stay.

namespace preheat::detail {

/// Checks the chosen blocks, and appends them as they are stored.
void copy_blocks(const Blocks& blocks, const std::vector<bool>& chosen, BundleOutput& output,
                 const Progress& progress);

/// Writes a bundle of `kept` and `added`, whose names must all differ, to `file`.
///
/// Each of `kept` has its offset and size from `base`, and may have another key and metadata. No
/// content of `base` that they leave out stays in the result. With nothing kept, `base` may be
/// null.
void write_amended(const File& file, const Bundle* base, const std::vector<BundledArtifact>& kept,
                   std::vector<BundleItem> added, const SaveOptions& options);

}  // namespace preheat::detail
