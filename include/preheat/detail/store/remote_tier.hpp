#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/breaker.hpp>
#include <preheat/detail/store/patience.hpp>
#include <preheat/detail/store/reporter.hpp>
#include <preheat/detail/store/tuning_rules.hpp>
#include <preheat/detail/store/upload_queue.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

/// Asks for a key's lease, for a caller who will compile on a miss.
struct LeaseRequest {
  std::unique_ptr<Lease>& lease;  ///< Set if it is granted.
  Patience& patience;
};

/// The store that hosts share. No call throws for its troubles, and none is made while it rests.
class RemoteTier {
 public:
  RemoteTier(std::shared_ptr<Store> store, const Settings& settings, Reporter& reporter)
      : store_(std::move(store)),
        reads_(preheat::reads(settings.mode) && preheat::reads(settings.remote_mode)),
        writes_(preheat::writes(settings.mode) && preheat::writes(settings.remote_mode)),
        reporter_(reporter),
        uploads_({most_queued_bytes, settings.upload_wait, [this] { store_->interrupt(); }}) {}

  bool reads() const { return reads_; }

  std::optional<Entry> find(ArtifactType type, const Key& key, const AcceptEntry& accept) {
    auto entry = guarded_read(type, [&] { return store_->get(type, key); }).value_or(std::nullopt);
    if (entry && accept && !accept(*entry)) entry.reset();
    return entry;
  }

  bool contains(ArtifactType type, const Key& key) {
    return guarded_read(type, [&] { return store_->contains(type, key); }).value_or(false);
  }

  /// A result for each key, or for the first alone if the store finds the batch too large.
  std::vector<std::optional<Entry>> find_some(ArtifactType type, std::span<const Key> keys) {
    auto found = guarded_read(type, [&] {
      try {
        return store_->get_many(type, keys);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::limit_exceeded || keys.size() == 1) throw;
        keys = keys.first(1);
        return store_->get_many(type, keys);
      }
    });
    auto entries = std::move(found).value_or(std::vector<std::optional<Entry>>());
    entries.resize(keys.size());
    return entries;
  }

  /// After a miss, waits until another host has published the entry, or the lease is this caller's.
  /// Gives neither if there are no leases to be had.
  std::optional<Entry> await(ArtifactType type, const Key& key, const AcceptEntry& accept,
                             const LeaseRequest& request) {
    std::unique_ptr<Lease>& lease = request.lease;
    if (!writes_ || !store_->offers_leases()) return std::nullopt;
    std::optional<Entry> entry;
    bool has_looked = false;
    const auto is_over = [&] {
      auto granted = guarded_write(type, [&] { return store_->try_lease(type, key); });
      if (!granted) return true;
      lease = std::move(*granted);
      if (lease) return true;
      // An entry that `accept` refuses is not downloaded at every poll.
      if (has_looked || !contains(type, key)) return false;
      has_looked = true;
      entry = find(type, key, accept);
      return entry.has_value();
    };
    request.patience.wait_until(is_over, std::chrono::milliseconds(250));
    // The last holder may have published and left since the miss.
    if (lease) entry = find(type, key, accept);
    if (entry) lease.reset();
    return entry;
  }

  /// Uploads the entry now if other hosts depend on that, and returns whether they do. A tuning
  /// result gives way to an earlier one that `accept` takes.
  bool publish_if_urgent(ArtifactType type, Entry& entry, const AcceptEntry& accept, Lease* lease) {
    if (lease == nullptr && !first_result_wins(type)) return false;
    if (!agree_on(type, entry, accept) && lease) lease->waive();
    return true;
  }

  /// Queues the upload. The entry is read back from `local` when its time comes, or else copied:
  /// the caller's content may map a file that the next compile overwrites.
  void publish_later(ArtifactType type, const Entry& entry, Store* local) {
    if (!writes_) return;
    constexpr std::uint64_t overhead = 1024;
    const std::uint64_t bytes = overhead + entry.key.record().size() +
                                (local ? 0 : entry.content.size() + entry.metadata.size());
    Entry held{entry.key};
    if (local == nullptr && bytes <= most_queued_bytes) {
      held = {entry.key, Bytes::copy_of(entry.content.view()),
              Bytes::copy_of(entry.metadata.view()), entry.compile_time};
    }
    if (!uploads_.push({[=, this] { return upload(type, held, local); }, bytes})) {
      queue_full_.warn("the queue of uploads has no room for {} {}, which stays local", type,
                       quote(entry.key.text()));
    }
  }

  bool flush(std::chrono::milliseconds patience) { return uploads_.flush(patience); }

 private:
  static constexpr std::uint64_t most_queued_bytes = 256 << 20;

  /// With no reads, the mode is `refresh`, which is the way to replace a tuning result.
  bool first_wins(ArtifactType type) const { return first_result_wins(type) && reads_; }

  /// Uploads the entry now, or queues it if the tier rests. If the first result wins and `accept`
  /// takes it, that replaces `entry`. Returns whether `entry` is what all hosts will get.
  bool agree_on(ArtifactType type, Entry& entry, const AcceptEntry& accept) {
    if (!writes_ || queued_for_rest(type, entry)) return false;
    if (first_wins(type)) {
      const auto result = offer(type, entry);
      if (result != PutResult::already_there) return result == PutResult::stored;
      const auto first =
          guarded_read(type, [&] { return store_->get_many(type, {&entry.key, 1}).at(0); });
      if (!first) return false;
      if (*first && (!accept || accept(**first))) {
        entry = **first;
        return true;
      }
    }
    return replace(type, entry);
  }

  bool replace(ArtifactType type, const Entry& entry) {
    const auto taken = guarded_write(type, [&] { return store_->put(type, entry); });
    if (taken == false) {
      note_too_large(type, entry);
      // What the entry should have replaced must not be served in its stead.
      guarded_write(type, [&] { return store_->remove(type, entry.key); });
    }
    if (taken == true) reporter_.announce(Event::Kind::store, type, Tier::remote, entry);
    return taken == true;
  }

  std::optional<PutResult> offer(ArtifactType type, const Entry& entry) {
    const auto result = guarded_write(type, [&] { return store_->put_if_absent(type, entry); });
    if (result == PutResult::declined) note_too_large(type, entry);
    if (result == PutResult::stored)
      reporter_.announce(Event::Kind::store, type, Tier::remote, entry);
    return result;
  }

  bool queued_for_rest(ArtifactType type, const Entry& entry) {
    if (!writes_rest()) return false;
    publish_later(type, entry, nullptr);
    return true;
  }

  /// Returns false if the upload must wait for the end of a rest.
  bool upload(ArtifactType type, const Entry& held, Store* local) noexcept try {
    if (writes_rest()) return false;
    const auto entry = local ? local->peek(type, held.key) : held;
    if (entry && first_wins(type)) {
      offer(type, *entry);
    } else if (entry) {
      replace(type, *entry);
    }
    return true;
  } catch (const std::exception& error) {
    log(LogLevel::debug, "nothing to upload: {}", error.what());
    return true;
  }

  /// A full server still serves hits, so writes rest on their own, unless lookups fail too.
  Breaker& write_breaker() { return lookups_.is_failing() ? lookups_ : changes_; }
  bool writes_rest() { return write_breaker().rests(Breaker::Clock::now()); }

  /// What a read returns; nothing if it fails or is not made.
  template <class Call>
  std::optional<std::invoke_result_t<Call>> guarded_read(ArtifactType type, Call call) {
    return through(lookups_, type, call);
  }

  /// The same for a write.
  template <class Call>
  std::optional<std::invoke_result_t<Call>> guarded_write(ArtifactType type, Call call) {
    return through(write_breaker(), type, call);
  }

  template <class Call>
  std::optional<std::invoke_result_t<Call>> through(Breaker& breaker, ArtifactType type,
                                                    Call call) {
    const auto start = Breaker::Clock::now();
    if (!breaker.admits(start)) return std::nullopt;
    try {
      std::optional<std::invoke_result_t<Call>> result(std::in_place, call());
      breaker.succeeded();
      return result;
    } catch (const std::exception& failure) {
      // A bad value is one entry's fault, and the next upload mends it.
      const auto* error = dynamic_cast<const Error*>(&failure);
      const bool is_outage = error == nullptr || error->code() == ErrorCode::io;
      is_outage ? breaker.failed(start, Breaker::Clock::now()) : breaker.succeeded();
      reporter_.error(type, Tier::remote, failure.what());
      (is_outage ? outage_ : bad_value_).warn("{}; going on without it", failure.what());
      return std::nullopt;
    }
  }

  void note_too_large(ArtifactType type, const Entry& entry) {
    too_large_.warn("{} {} ({}) is too large for the remote, and stays local", type,
                    quote(entry.key.text()), format_size(entry.content.size()));
  }

  std::shared_ptr<Store> store_;
  bool reads_;
  bool writes_;
  Reporter& reporter_;
  Breaker lookups_;
  Breaker changes_;
  WarnOnce outage_;
  WarnOnce bad_value_;
  WarnOnce too_large_;
  WarnOnce queue_full_;
  /// Last, since its uploads use the rest until it ends.
  UploadQueue uploads_;
};

}  // namespace preheat::detail
