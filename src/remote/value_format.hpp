#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/bundle/signature.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/store/download.hpp>
#include <preheat/detail/store/entry_format.hpp>

#include "piece_reader.hpp"
#include "transport.hpp"

// An entry as a server holds it. docs/formats/remote.md has the layout.

namespace preheat::detail {

struct ValueSignature {
  PublicKey signer{};
  Signature signature{};
  /// Of each piece as it is stored, so that nothing unsigned is ever decoded.
  std::vector<Digest> piece_digests{};

  /// The entry's head has the type, the whole key record, the metadata and the content's size.
  std::string message_for(std::string_view entry_head) const {
    return encode(std::string_view("preheat entry 2"), sha256(entry_head), piece_digests);
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & signer.bytes & signature & piece_digests;
  }
};

/// What comes before the pieces in a value of version 2.
struct ValueManifest {
  static constexpr std::string_view magic = "preheatV";
  static constexpr std::uint32_t version = 2;

  Bytes entry_head{};
  /// A piece that is stored at its full size is not compressed.
  std::vector<std::uint32_t> stored_sizes{};
  std::optional<ValueSignature> signature{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & entry_head & stored_sizes & signature;
  }
};

struct ValueEncoding {
  const PrivateKey* signer = nullptr;
  /// Where much compressed content waits for its upload. By default, the temporary folder.
  std::string scratch_folder{};
  /// Called for each few pieces that are done.
  std::function<void()> on_progress{};
};

/// The result shares the entry's memory wherever compressing does not pay.
Body encode_value(ArtifactType type, const Entry& entry, const ValueEncoding& encoding = {});

/// Reads one value, of either version. A value that fails a check throws an `Error`.
class ValueDecoder {
 public:
  using Read = std::function<void(std::span<const ValueRange>, const ByteSink&)>;

  /// Checks all but the content: the head, the type, the key and, if `trust` demands one, the
  /// signature. `read` gives what `start` lacks.
  ValueDecoder(ValueStart start, Read read, ArtifactType type, const Key& key, const Trust& trust);

  std::uint64_t content_size() const noexcept { return head_.content_size; }

  /// Reads and checks the content.
  Entry finish(Download& download);

 private:
  /// Makes `start_` hold the first `size` bytes of the value, or all of it.
  void extend_start(std::uint64_t size);
  void read_manifest(std::size_t size);
  void check_signature(const Trust& trust);
  Bytes content_of_version_1();
  void read_pieces(const Download::WriteAt& write) const;

  ValueStart start_;
  Read read_;
  ArtifactType type_;
  Entry entry_;
  ValueManifest manifest_;
  EntryHead head_;
  /// Where each piece starts, and the last one ends. Empty for version 1.
  std::vector<std::uint64_t> piece_offsets_;
};

}  // namespace preheat::detail
