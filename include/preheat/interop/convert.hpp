#pragma once

#include <filesystem>
#include <optional>

#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/core/api.hpp>
#include <preheat/interop/host_class.hpp>
#include <preheat/interop/torch_blob.hpp>

namespace preheat {

/// Writes PyTorch's blob as a bundle. Of artifacts with one key, the last keeps the key. Throws an
/// `Error` if one holds a secret.
///
/// PyTorch's keys leave out the CPU, so graphs and code are marked as made on `host_class`. With
/// none, they serve any host.
PREHEAT_API CacheInfo
convert_from_torch(const std::filesystem::path& blob, const std::filesystem::path& bundle,
                   const SaveOptions& options = {},
                   const std::optional<HostClass>& host_class = HostClass::current());

/// Writes a bundle as PyTorch's blob, for a host of `host_class`, or with none for any host.
///
/// What PyTorch could not load is left out, with a warning, and is `missing` in the result. So is
/// what was made on another class, or holds CPU code and names no class. Throws an `Error` if
/// PyTorch could load nothing.
PREHEAT_API CacheInfo convert_to_torch(
    const Bundle& bundle, const std::filesystem::path& blob, const Progress& progress = {},
    const std::optional<HostClass>& host_class = HostClass::current());

}  // namespace preheat
