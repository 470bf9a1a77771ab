#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/bundle/bundled_artifact.hpp>
#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/item.hpp>
#include <preheat/bundle/options.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/core/api.hpp>
#include <preheat/core/progress.hpp>

namespace preheat {

namespace detail {
struct OpenedBundle;
}

/// An open bundle. Copies share it, and every call is safe from many threads.
///
/// Opening checks the header, the signature and the index, and each block is checked as it is read.
/// Whatever is wrong throws an `Error` that says what. The file is read and never mapped, so one
/// that is overwritten gives errors, and not SIGBUS.
class PREHEAT_API Bundle {
 public:
  using Visit = std::function<void(const BundledArtifact&, const Entry&)>;

  /// `path` may be a URL, in a program that links `preheat::remote`.
  Bundle(const std::string& path, const Trust& trust, const UrlOptions& options = {});
  static Bundle in_memory(const Bytes& blob, const Trust& trust);

  /// Sorted by type and key.
  const std::vector<BundledArtifact>& artifacts() const;
  std::span<const BundledArtifact> artifacts(ArtifactType type) const;
  /// Null if there is no such artifact.
  const BundledArtifact* find(ArtifactType type, std::string_view key) const;
  CacheInfo info() const;

  const std::optional<PublicKey>& signer() const;
  /// What messages call it: its path, if it has one, or its URL without any secret.
  const std::string& name() const { return name_; }
  /// The size of the bundle itself.
  std::uint64_t size() const;

  /// For the library's own use.
  const detail::OpenedBundle& opened() const { return *opened_; }
  /// Tells bundles at URLs apart. Empty for any other.
  const std::string& address() const { return address_; }
  const Trust& trust() const { return trust_; }
  /// The file at `path`, which is this machine's copy of the bundle `name`.
  static Bundle from_copy(const std::string& path, std::string name, const Trust& trust);

  /// Checks and decodes all that opening did not, on all cores.
  void verify(const Progress& progress = {}) const;

  /// One artifact, in aligned memory of its own.
  Entry read(const BundledArtifact& artifact) const;

  /// Hands over one artifact's content as `take(offset, piece)`, on all cores and in no order.
  void read_pieces(const BundledArtifact& artifact,
                   const std::function<void(std::uint64_t, std::string_view)>& take) const;

  /// Visits some of `artifacts()`, on all cores and in no order, and decodes each block once.
  /// Very large content is joined in a nameless file in `scratch`, by default the temporary
  /// folder, so that the heap stays small.
  void for_each(std::vector<const BundledArtifact*> some, const Visit& visit,
                const Progress& progress = {}, const std::string& scratch = {}) const;
  std::vector<const BundledArtifact*> all() const;

  /// Every artifact, to be copied into another bundle. The items keep this one open.
  std::vector<BundleItem> items() const;
  BundleItem item(const BundledArtifact& artifact) const;

 private:
  Bundle() = default;

  std::string name_;
  std::string address_;
  Trust trust_;
  std::shared_ptr<const detail::OpenedBundle> opened_;
};

}  // namespace preheat
