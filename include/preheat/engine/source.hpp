#pragma once

#include <preheat/core/key_builder.hpp>
#include <preheat/graph/fingerprint.hpp>

namespace preheat {

/// The model that an engine is built from: a `Graph`, which must outlive this object, or the digest
/// of a model that is bytes or a file, from `digest_of` or `digest_of_file`.
///
/// An empty model would give all programs one engine, so it throws an `Error`.
class EngineSource {
 public:
  EngineSource(const Graph& graph) : graph_(&graph) {
    if (graph.size() == 0) refuse_empty("graph");
  }

  EngineSource(const Digest& digest) : digest_(digest) {
    if (digest == Digest() || digest == digest_of("") || digest == sha256(""))
      refuse_empty("model");
  }

  /// Throws an `Error` if the graph is uncacheable.
  void add_to(KeyBuilder& key) const {
    graph_ ? key.add("graph", fingerprint(*graph_)) : key.add("model", digest_);
  }

 private:
  [[noreturn]] static void refuse_empty(std::string_view what) {
    throw Error(ErrorCode::invalid_argument,
                "the engine's {} is empty; pass the model's graph, or digest_of_file(path) or "
                "digest_of(bytes) in its place",
                what);
  }

  const Graph* graph_ = nullptr;
  Digest digest_{};
};

}  // namespace preheat
