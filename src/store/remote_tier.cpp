#include <preheat/detail/store/remote_tier.hpp>
#include <preheat/detail/store/tuning_rules.hpp>

namespace preheat::detail {
namespace {

/// One caller's wait for a key whose lease another host holds.
///
/// The holder goes on compiling through an outage, so a waiter goes on waiting, for a few terms.
class LeaseWait {
 public:
  LeaseWait(GuardedRemote& remote, ArtifactType type, const Key& key, const AcceptEntry& accept,
            Download& download)
      : remote_(remote), type_(type), key_(key), accept_(accept), download_(download) {}

  /// Asks the server once. Returns whether the wait is over, with an entry, a lease or neither.
  bool poll() {
    const auto is_there =
        remote_.read(type_, [&] { return remote_.store().contains(type_, key_); }, insisting);
    if (!is_there) return has_given_up();
    last_answer_ = Clock::now();
    if (*is_there && download_entry()) return true;

    if (std::exchange(disconnections_, disconnections()) != disconnections_) hold_back();
    if (Clock::now() < hold_back_end_) return false;
    auto granted =
        remote_.write(type_, [&] { return remote_.store().try_lease(type_, key_); }, insisting);
    // A server that answers, but twice refuses a lease that nobody holds, is full or read-only.
    refusals_ = granted ? 0 : refusals_ + 1;
    if (granted) lease = std::move(*granted);
    return lease || refusals_ == 2;
  }

  std::optional<Entry> entry;
  std::unique_ptr<Lease> lease;

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr auto insisting = GuardedRemote::Manner::insisting;

  /// An entry that is refused or damaged is not downloaded at every poll.
  bool download_entry() {
    if (downloads_left_ == 0) return false;
    const auto found = remote_.get(type_, key_, download_, insisting);
    downloads_left_ = found ? 0 : downloads_left_ - 1;
    if (found && *found && (!accept_ || accept_(**found))) entry = *found;
    return entry.has_value();
  }

  /// The server may have lost the lease, and its holder needs time to take it again.
  void hold_back() { hold_back_end_ = Clock::now() + remote_.lease_term() / 2; }

  bool has_given_up() {
    refusals_ = 0;
    hold_back();
    const auto longest_outage = 3 * remote_.lease_term();
    if (Clock::now() - last_answer_ < longest_outage) return false;
    remote_.outage_warning().warn(
        "the remote has not answered for {} ms, so {} {} is compiled here too",
        longest_outage.count(), type_, quote(key_.text()));
    return true;
  }

  std::uint64_t disconnections() const {
    return remote_.server() ? remote_.server()->disconnections() : 0;
  }

  GuardedRemote& remote_;
  ArtifactType type_;
  const Key& key_;
  const AcceptEntry& accept_;
  Download& download_;
  std::uint64_t disconnections_ = disconnections();
  Clock::time_point last_answer_ = Clock::now();
  Clock::time_point hold_back_end_{};
  int downloads_left_ = 3;
  int refusals_ = 0;
};

}  // namespace

RemoteTier::RemoteTier(std::shared_ptr<Store> store, const Settings& settings, Reporter& reporter,
                       Store* disk)
    : remote_(std::move(store), reporter),
      reads_(preheat::reads(settings.mode) && preheat::reads(settings.remote_mode)) {
  const bool demands_signatures = !settings.trust.empty();
  if (demands_signatures && !remote_.store().checks_signatures()) {
    warn("the remote store is not used: PREHEAT_TRUST is set, and the store checks no signatures");
    reads_ = false;
    return;
  }
  // Hosts that would refuse each other's results must not wait for them, one after another.
  if (demands_signatures && remote_.server() && !remote_.server()->signs()) return;
  if (writes(settings.mode) && writes(settings.remote_mode)) {
    uploader_.emplace(remote_, settings, disk);
  }
}

std::optional<Entry> RemoteTier::find(ArtifactType type, const Key& key, Download& download) {
  auto answer = remote_.get(type, key, download);
  if (answer && uploader_) uploader_->retry_failed();
  return std::move(answer).value_or(std::nullopt);
}

bool RemoteTier::contains(ArtifactType type, const Key& key) {
  return remote_.read(type, [&] { return remote_.store().contains(type, key); }).value_or(false);
}

std::vector<std::optional<Entry>> RemoteTier::find_some(ArtifactType type,
                                                        std::span<const Key> keys,
                                                        Download& download) {
  const auto get_many = [&] {
    return remote_.server() ? remote_.server()->fetch_many(type, keys, download)
                            : remote_.store().get_many(type, keys);
  };
  auto found = remote_.read(type, [&] {
    try {
      return get_many();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::limit_exceeded || keys.size() == 1) throw;
      keys = keys.first(1);
      return get_many();
    }
  });
  auto entries = std::move(found).value_or(std::vector<std::optional<Entry>>());
  entries.resize(keys.size());
  return entries;
}

std::optional<Entry> RemoteTier::await(ArtifactType type, const Key& key, const AcceptEntry& accept,
                                       const LeaseRequest& request, Download& download) {
  if (!uploader_ || !remote_.store().offers_leases()) return std::nullopt;
  auto lease = remote_.write(type, [&] { return remote_.store().try_lease(type, key); });
  if (!lease) return std::nullopt;
  if (!*lease) {
    LeaseWait wait(remote_, type, key, accept, download);
    request.patience.wait_until([&] { return wait.poll(); }, std::chrono::milliseconds(250));
    if (!wait.lease) return wait.entry;
    lease = std::move(wait.lease);
  }
  // The last holder may have published and left since the miss.
  if (auto entry = find(type, key, download); entry && (!accept || accept(*entry))) return entry;
  request.lease = std::move(*lease);
  return std::nullopt;
}

bool RemoteTier::publish_if_urgent(ArtifactType type, Entry& entry, const AcceptEntry& accept,
                                   Lease* lease) {
  const bool is_urgent = lease != nullptr || first_result_wins(type);
  return !uploader_ || (is_urgent && uploader_->send_now(type, entry, accept, lease));
}

}  // namespace preheat::detail
