#pragma once

#include <memory>
#include <string>
#include <vector>

#include <preheat/bundle/options.hpp>
#include <preheat/core/api.hpp>
#include <preheat/interop/unpack.hpp>

namespace preheat {

/// What `preheat run` does around a command, for a launcher of your own. The caches lie in the
/// bundle's workspace, which is not evicted while this object lives. Use one from one thread at a
/// time.
///
/// The hook calls the `preheat` command, which must be in the command's `PATH`. A `Progress` that
/// throws ends the work, and leaves the bundle as it was.
class PREHEAT_API WarmCaches {
 public:
  /// Throws an `Error` if a setting is malformed, or no folder can hold a workspace.
  WarmCaches(std::string bundle, const std::vector<std::string>& command, Trust trust);
  ~WarmCaches();
  WarmCaches(const WarmCaches&) = delete;
  WarmCaches& operator=(const WarmCaches&) = delete;

  /// The variables to set for the command. `fill` changes them.
  const Variables& environment() const noexcept;

  /// Whether there is no bundle yet. An empty file, as `mktemp` makes, is none.
  bool bundle_is_absent() const;

  /// Brings the caches level with the bundle, and gives the files that serve this host. If it
  /// throws, the caches hold nothing of the bundle's.
  Unpacked fill(const Progress& progress = {});

  /// Adds what the command compiled to the bundle, or makes the bundle. Updates take turns, so none
  /// is lost. With nothing to add, the file is left alone.
  ///
  /// Throws, and changes nothing, if the bundle is unusable, if a file holds a secret, or if the
  /// bundle is signed and `options` has no signer.
  FileTally update(const SaveOptions& options = {});

  /// Throws an `Error` if `update` would refuse these options, or make a bundle that is not
  /// trusted.
  void check_update(const SaveOptions& options) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace preheat
