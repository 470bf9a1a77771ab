#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include <preheat/core/config.hpp>
#include <preheat/detail/store/guarded_remote.hpp>
#include <preheat/detail/store/pending_uploads.hpp>
#include <preheat/detail/store/upload_queue.hpp>

namespace preheat::detail {

/// Gets entries to the remote: at once, from a queue, or from the disk cache after a failure.
class Uploader {
 public:
  /// `disk` is null if there is no disk cache. Starts on the uploads that other processes left.
  Uploader(GuardedRemote& remote, const Settings& settings, Store* disk);

  /// Uploads the entry now. If the first result wins and `accept` takes it, that replaces `entry`.
  /// Returns false if the remote failed, so that the upload is still to be made.
  bool send_now(ArtifactType type, Entry& entry, const AcceptEntry& accept, Lease* lease);

  /// Queues the upload. The entry is read back from `local` when its time comes, or else copied:
  /// the caller's content may map a file that the next compile overwrites.
  void send_later(ArtifactType type, const Entry& entry, Store* local);

  /// Queues the uploads that have failed, if there are any. For when the remote has answered.
  void retry_failed();

  /// Returns false if uploads remain.
  bool flush(std::chrono::milliseconds patience);

 private:
  using Manner = GuardedRemote::Manner;
  using Upload = PendingUploads::Upload;
  enum class Outcome { shared, declined, failed };

  Upload upload_of(ArtifactType type, const Entry& entry) const;
  Outcome send(const Upload& upload, Entry& entry, const AcceptEntry& accept, Manner manner);
  /// Sends `held`, or with a `local` the entry that is there. Returns false if the remote failed.
  bool send_stored(const Upload& upload, Store* local, const Entry& held) noexcept;
  Outcome conclude(ArtifactType type, const Entry& entry, bool is_taken);

  GuardedRemote& remote_;
  const Settings& settings_;
  Store* disk_;
  std::optional<PendingUploads> pending_;
  std::atomic<bool> has_failed_ = false;
  WarnOnce too_large_;
  WarnOnce queue_full_;
  /// Last, since its uploads use the other members until it ends.
  UploadQueue queue_;
};

}  // namespace preheat::detail
