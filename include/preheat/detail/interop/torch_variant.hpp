#pragma once

#include <string>

#include <preheat/interop/torch_blob.hpp>

namespace preheat::detail {

/// PyTorch keeps several graphs under one key, each for the shapes that its guards allow, while a
/// key of ours has one content. So all but the last have this type, and the key `TYPE/DIGEST/KEY`.
inline constexpr ArtifactType torch_variant_type{"torch_variant"};

inline TorchArtifact as_variant(const TorchArtifact& graph) {
  const std::string digest = checksum_of(graph.content.view()).hex();
  return {torch_variant_type, fmt::format("{}/{}/{}", graph.type, digest, graph.key),
          graph.content};
}

/// The graph that a variant stands for. Anything else comes back unchanged.
inline TorchArtifact as_graph(TorchArtifact artifact) {
  const std::size_t type_end = artifact.key.find('/');
  const std::size_t digest_end = artifact.key.find('/', type_end + 1);
  const std::string type = artifact.key.substr(0, type_end);
  if (artifact.type != torch_variant_type || digest_end == std::string::npos ||
      !ArtifactType::is_valid(type)) {
    return artifact;
  }
  return {ArtifactType(type), artifact.key.substr(digest_end + 1), artifact.content};
}

}  // namespace preheat::detail
