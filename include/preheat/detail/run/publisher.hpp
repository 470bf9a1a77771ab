#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <preheat/detail/run/findings.hpp>

namespace preheat::detail {

/// Adds a run's units to its bundle. Use one from one thread at a time.
class Publisher {
 public:
  Publisher(Plan plan, std::string bundle, SaveOptions options)
      : plan_(std::move(plan)), bundle_(std::move(bundle)), options_(std::move(options)) {}

  /// Each unit takes the place of the bundle's version. With nothing to add, the file is left
  /// alone. Gives what was added by this call and all before it.
  ///
  /// Throws an `Error`, and leaves the bundle as it was, if `update_bundle` does or a unit holds a
  /// secret. Such a unit leaves the workspace, so that a later run compiles it afresh.
  FileTally publish(const Progress& progress = {});

  /// Publishes if there are new units, and they have not changed since the last call.
  void publish_if_quiet(const Progress& progress);

  bool has_unpublished_units() const;

 private:
  void publish(const std::vector<Findings>& all, const Progress& progress);

  Plan plan_;
  std::string bundle_;
  SaveOptions options_;
  FileTally added_;
  /// The environments that this run has put in the bundle. It may yet find more facts.
  std::set<std::string> own_environments_;
  /// A secret that was found while the command ran still fails the update at its end.
  std::optional<Error> refusal_;
  Checksum last_seen_;
  Checksum last_published_;
};

/// Has a publisher publish whenever compiling has gone quiet, for as long as this object lives.
class BackgroundPublishing {
 public:
  explicit BackgroundPublishing(Publisher& publisher);
  /// Abandons an update that is under way.
  ~BackgroundPublishing();
  BackgroundPublishing(const BackgroundPublishing&) = delete;
  BackgroundPublishing& operator=(const BackgroundPublishing&) = delete;

 private:
  void work(Publisher& publisher);

  std::mutex mutex_;
  std::condition_variable ended_;
  std::atomic<bool> has_ended_ = false;
  std::unique_ptr<std::jthread> thread_;
};

}  // namespace preheat::detail
