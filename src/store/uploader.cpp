#include <algorithm>
#include <thread>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/detail/core/mapping.hpp>
#include <preheat/detail/store/tuning_rules.hpp>
#include <preheat/detail/store/uploader.hpp>

namespace preheat::detail {
namespace {

constexpr std::uint64_t most_queued_bytes = 256 << 20;

Digest digest_of_entry(const Entry& entry) {
  constexpr std::size_t piece = 4 << 20;
  Sha256 content;
  for (std::size_t at = 0; at < entry.content.size(); at += piece) {
    content.update(entry.content.view().substr(at, piece));
    release_pages(entry.content.view().substr(at, piece));
  }
  return digest_of(entry.key.record(), entry.metadata, content.finish());
}

}  // namespace

Uploader::Uploader(GuardedRemote& remote, const Settings& settings, Store* disk)
    : remote_(remote),
      settings_(settings),
      disk_(disk),
      queue_({most_queued_bytes, settings.upload_wait, [&remote] { remote.store().interrupt(); },
              [&remote] { return remote.server() ? remote.server()->upload_activity() : 0; }}) {
  if (disk == nullptr || remote.server() == nullptr) return;
  has_failed_ = pending_.emplace(settings.dir, remote.server()->identity()).are_due();
  retry_failed();
}

bool Uploader::send_now(ArtifactType type, Entry& entry, const AcceptEntry& accept, Lease* lease) {
  using Clock = std::chrono::steady_clock;
  const Upload upload = upload_of(type, entry);
  Outcome outcome = send(upload, entry, accept, Manner::usual);
  if (lease == nullptr) return outcome != Outcome::failed;

  // Other hosts wait for this result, so it is worth about as much time as it took to make.
  constexpr std::chrono::milliseconds pause(250);
  const auto end =
      Clock::now() + std::min<Clock::duration>(entry.compile_time, remote_.lease_term());
  while (outcome == Outcome::failed && Clock::now() + pause < end) {
    std::this_thread::sleep_for(pause);
    outcome = send(upload, entry, accept, Manner::insisting);
  }
  if (outcome != Outcome::shared) lease->waive();
  return outcome != Outcome::failed;
}

void Uploader::send_later(ArtifactType type, const Entry& entry, Store* local) {
  constexpr std::uint64_t overhead = 1024;
  const std::uint64_t bytes = overhead + entry.key.record().size() +
                              (local ? 0 : entry.content.size() + entry.metadata.size());
  Entry held{entry.key};
  if (local == nullptr && bytes <= most_queued_bytes) {
    held = {entry.key, Bytes::copy_of(entry.content.view()), Bytes::copy_of(entry.metadata.view()),
            entry.compile_time};
  }
  Upload upload = upload_of(type, entry);
  if (local && remote_.server() && remote_.server()->signs()) upload.made = digest_of_entry(entry);
  const bool is_noted = pending_ && local == disk_;
  if (is_noted) pending_->add(upload);

  const auto run = [this, upload, held, local, is_noted] {
    if (remote_.writes_rest()) return false;
    const auto send = [&](const Upload& each) { return send_stored(each, local, held); };
    if (is_noted ? pending_->finish(upload, send) : send(upload)) {
      retry_failed();
    } else if (is_noted) {
      has_failed_ = true;
    }
    return true;
  };
  if (queue_.push({run, bytes})) return;
  if (is_noted) {
    has_failed_ = true;
  } else {
    queue_full_.warn("the queue of uploads has no room for {} {}, which stays local", type,
                     quote(entry.key.text()));
  }
}

void Uploader::retry_failed() {
  if (!has_failed_ || remote_.writes_rest() || !has_failed_.exchange(false)) return;
  const auto run = [this] {
    const auto send = [this](const Upload& each) { return send_stored(each, disk_, {each.key}); };
    if (!pending_->retry(send, settings_.upload_wait)) has_failed_ = true;
    return true;
  };
  if (!queue_.push({run, 0})) has_failed_ = true;
}

bool Uploader::flush(std::chrono::milliseconds patience) {
  retry_failed();
  return queue_.flush(patience) && !has_failed_;
}

Uploader::Upload Uploader::upload_of(ArtifactType type, const Entry& entry) const {
  // With no reads, the mode is `refresh`, which is the way to replace a tuning result.
  const bool is_refresh = !reads(settings_.mode) || !reads(settings_.remote_mode);
  return {type, entry.key, is_refresh || !first_result_wins(type)};
}

Uploader::Outcome Uploader::send(const Upload& upload, Entry& entry, const AcceptEntry& accept,
                                 Manner manner) {
  const ArtifactType type = upload.type;
  Store& store = remote_.store();
  if (!upload.replaces) {
    const auto result =
        remote_.write(type, [&] { return store.put_if_absent(type, entry); }, manner);
    if (!result) return Outcome::failed;
    if (result != PutResult::already_there)
      return conclude(type, entry, result == PutResult::stored);
    // A batch takes a damaged or untrusted value for an absent one, which is then replaced.
    const auto first =
        remote_.read(type, [&] { return store.get_many(type, {&entry.key, 1}).at(0); }, manner);
    if (!first) return Outcome::failed;
    if (*first && (!accept || accept(**first))) {
      entry = **first;
      return Outcome::shared;
    }
  }
  const auto is_taken = remote_.write(type, [&] { return store.put(type, entry); }, manner);
  if (!is_taken) return Outcome::failed;
  // What the entry should have replaced must not be served in its stead.
  if (!*is_taken) remote_.write(type, [&] { return store.remove(type, entry.key); });
  return conclude(type, entry, *is_taken);
}

bool Uploader::send_stored(const Upload& upload, Store* local, const Entry& held) noexcept try {
  const PassingThrough passing;
  auto entry = local ? local->peek(upload.type, upload.key) : held;
  if (entry && upload.made && upload.made != digest_of_entry(*entry)) entry.reset();
  return !entry || send(upload, *entry, {}, Manner::usual) != Outcome::failed;
} catch (const std::exception& error) {
  log(LogLevel::debug, "nothing to upload: {}", error.what());
  return true;
}

Uploader::Outcome Uploader::conclude(ArtifactType type, const Entry& entry, bool is_taken) {
  if (is_taken) {
    remote_.reporter().announce(Event::Kind::store, type, Tier::remote, entry);
    return Outcome::shared;
  }
  too_large_.warn("{} {} ({}) is too large for the remote, and stays local", type,
                  quote(entry.key.text()), format_size(entry.content.size()));
  return Outcome::declined;
}

}  // namespace preheat::detail
