#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/progress.hpp>
#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

/// One bundle on a server. `preheat::remote` implements it, so that the rest of the library needs
/// no network code. The server's troubles throw a `ServerFailure`.
class PREHEAT_API BundleServer {
 public:
  struct State {
    /// The bundle's header, which differs for any two bundles. Empty if the resource is.
    std::string header{};
    std::optional<std::uint64_t> size{};
    std::optional<std::string> version{};
    /// How to ask the server whether this state still holds, where the header would cost more.
    std::string unchanged_test{};

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & header & size & version & unchanged_test;
    }
  };

  virtual ~BundleServer() = default;

  /// Equal for URLs of the same bundle. Holds no secret.
  virtual std::string address() const = 0;

  /// Nothing if there is no such resource. `known` is the result of an earlier look, or null.
  virtual std::optional<State> look(const State* known) = 0;
  virtual void download(const File& file, std::uint64_t size, const Progress& progress) = 0;
  /// Puts the bundle in the place of whatever is there.
  virtual void upload(const Bytes& bundle, const Progress& progress) = 0;

  /// Throws unless this host may write beside the bundle.
  virtual void check_can_write() = 0;

  /// Waits until no other host updates the bundle, and keeps them waiting while this object lives.
  virtual void take_turn(const Progress& progress) = 0;
  /// During the turn, puts the bundle in the place of `base`. Returns false unless it is sure that
  /// no other update was lost, and that this one will not be.
  virtual bool replace(const Bytes& bundle, const std::optional<State>& base,
                       const Progress& progress) = 0;
};

/// Throws an `Error` for a URL that it cannot use. Contacts nobody.
using BundleServerOpener = std::unique_ptr<BundleServer> (*)(std::string_view url);
PREHEAT_API void set_bundle_server_opener(BundleServerOpener opener) noexcept;

}  // namespace preheat::detail
