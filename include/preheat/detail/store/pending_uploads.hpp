#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <preheat/core/artifact.hpp>

namespace preheat::detail {

/// Notes in the cache folder of the entries that one remote has yet to get, so that any process
/// can finish what another could not. No call throws for the disk's troubles: a lost note costs
/// only its upload.
class PendingUploads {
 public:
  struct Upload {
    ArtifactType type;
    Key key;
    /// Whether it takes the place of a value that the remote has.
    bool replaces;
    /// For a host that signs: the entry as it was made. Others may have replaced it on disk since.
    std::optional<Digest> made{};
  };
  /// Returns false if the upload must be tried again.
  using Send = std::function<bool(const Upload&)>;

  PendingUploads(const std::string& cache_folder, std::string_view remote_identity);

  void add(const Upload& upload) const;

  /// Sends an upload that this process added, and removes its note if that succeeds.
  bool finish(const Upload& upload, const Send& send) const;

  /// Whether there are notes, and no recent slow failure says to leave them for now.
  bool are_due() const;

  /// Sends the uploads that no other process is sending. Stops at the first failure, and starts
  /// none after `time_limit`. Returns whether it got through them all.
  bool retry(const Send& send, std::chrono::milliseconds time_limit) const;

 private:
  std::string path_of(const Upload& upload) const;
  std::string rest_mark() const { return folder_ + ".rest"; }

  std::string folder_;
};

}  // namespace preheat::detail
