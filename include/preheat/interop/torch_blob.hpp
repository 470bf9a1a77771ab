#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>

// The blob of `torch.compiler.save_cache_artifacts`. docs/formats/torch-blob.md describes it.

namespace preheat {

/// One artifact in a blob. Its content is opaque: nothing here unpickles it.
struct TorchArtifact {
  ArtifactType type;  ///< PyTorch's `aot_autograd` is `ArtifactType::aot`.
  std::string key{};
  Bytes content{};

  friend bool operator==(const TorchArtifact&, const TorchArtifact&) = default;
};

/// The artifacts of every batch, in order. One key may come more than once. The contents share
/// the blob's memory. Throws an `Error`, which calls the blob `name`, unless it is whole.
PREHEAT_API std::vector<TorchArtifact> read_torch_blob(const Bytes& blob,
                                                       std::string_view name = "the blob");

/// Whether PyTorch knows the type and can decode the key. It loads nothing of a blob in which
/// one artifact fails this.
PREHEAT_API bool torch_can_load(ArtifactType type, std::string_view key);

/// A blob for `torch.compiler.load_cache_artifacts`. Each type's artifacts keep their order.
/// Throws an `Error` for one that PyTorch could not load.
PREHEAT_API Bytes write_torch_blob(const std::vector<TorchArtifact>& artifacts);

}  // namespace preheat
