#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <preheat/bundle/reader.hpp>
#include <preheat/detail/bundle/bundle_server.hpp>
#include <preheat/detail/bundle/local_copy.hpp>

namespace preheat::detail {

/// A bundle on a server, and this machine's copy of it.
class BundleAtUrl {
 public:
  using Write = std::function<void(const File&)>;
  /// Writes what takes the place of the bundle, which is null if there is none. Returns false to
  /// leave the bundle as it is.
  using Amend = std::function<bool(const Bundle*, const File&)>;

  /// Throws an `Error` if the URL cannot be used. Contacts nobody.
  BundleAtUrl(const std::string& url, UrlOptions options);

  /// What messages call it.
  const std::string& name() const noexcept { return name_; }
  std::string address() const { return server_->address(); }

  /// Whether the server says that it has none, or an empty file in its place.
  bool is_absent();

  /// The path of an up-to-date copy. If the server fails, that of the last copy, with a warning.
  /// Throws `ErrorCode::not_found` if the server has no such bundle.
  std::string fetch();

  /// Throws an `Error` unless the server answers, and lets this host write.
  void check_can_write() { server_->check_can_write(); }

  /// Replaces the bundle, whatever it is.
  void save(const Write& write);

  /// Changes the bundle in its turn. `amend` is called again if another writer came between.
  void update(const Trust& trust, const Amend& amend);

 private:
  using State = BundleServer::State;

  /// Brings the copy up to date, and gives the server's state.
  std::optional<State> refresh();
  /// Returns false if the bundle was replaced during the download.
  bool download(const State& state);

  std::string url_;
  std::string name_;
  UrlOptions options_;
  std::unique_ptr<BundleServer> server_;
  LocalCopy copy_;
};

/// Whose bundle at a URL a writer may build on. One who signs and trusts nobody in particular takes
/// only its own, or it would sign whatever anyone had put there.
inline Trust trust_for_update(const Trust& trust, const PrivateKey* signer) {
  return signer && !trust.demands_signature() ? Trust::in_keys({signer->public_key()}) : trust;
}

/// Whether there is no bundle yet at a path or a URL. An empty file, as `mktemp` makes, is none.
bool is_absent(const std::string& bundle);

/// Has `write` make the bundle at a path or a URL, where it appears whole or not at all.
void write_bundle_to(const std::string& bundle, const UrlOptions& options,
                     const BundleAtUrl::Write& write);

}  // namespace preheat::detail
