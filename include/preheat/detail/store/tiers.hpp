#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/detail/core/append_only_list.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/lookup.hpp>
#include <preheat/detail/store/remote_tier.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

/// A manager's stores, in the order of a lookup. It applies the mode, does the counting, and turns
/// each failure of a store into a miss. Stores live as long as this object.
class Tiers {
 public:
  struct Hit {
    Entry entry;
    Store* store;  ///< Null for a remote hit that this machine could not keep.
    Tier tier;
  };

  /// A first attempt stays on this machine, so that only the caller who gets the compile's turn
  /// downloads. Its miss is not counted.
  enum class Attempt { first, last };

  /// `disk` is null if there is no usable folder.
  Tiers(const Settings& settings, Store* disk, Reporter& reporter)
      : settings_(settings), disk_(disk), reporter_(reporter) {}

  void set_local(ArtifactType type, std::shared_ptr<Store> store) {
    replacements_.add(type, std::move(store));
  }
  void mount(std::shared_ptr<Store> bundle) { bundles_.add(std::move(bundle)); }
  void set_remote(std::shared_ptr<Store> store) {
    remote_ = store ? &remotes_.add(std::move(store), settings_, reporter_, disk_) : nullptr;
    is_remote_chosen_ = true;
  }

  /// The type's own store, or null.
  Store* local(ArtifactType type) const {
    const auto* found = replacements_.find([&](const auto& each) { return each.type == type; });
    return found ? found->store.get() : disk_;
  }

  /// The one that was set last, or null.
  RemoteTier* remote() {
    if (!is_remote_chosen_ && !settings_.remote.empty() && settings_.remote_mode != Mode::off) {
      unattached_.warn(
          "PREHEAT_REMOTE is not used, since this program does not call "
          "preheat::remote::attach");
    }
    return remote_;
  }

  bool reads() const { return preheat::reads(settings_.mode); }
  bool writes() const { return preheat::writes(settings_.mode); }

  /// The first entry that the lookup accepts. What its caller's function throws passes through.
  /// With a `request`, it waits for other hosts that compile the key.
  std::optional<Hit> find(ArtifactType type, Lookup& lookup, Attempt attempt,
                          const LeaseRequest* request = nullptr) {
    if (!reads()) return std::nullopt;
    std::optional<Hit> hit;
    const auto search = [&](Tier tier, Store& store) {
      auto entry = lookup.search([&](const Key& key) {
        return guard(type, tier, Step::read,
                     [&] { return writes() ? store.get(type, key) : store.peek(type, key); });
      });
      if (entry) hit.emplace(Hit{std::move(*entry), &store, tier});
      return hit.has_value();
    };

    Tier last = Tier::local;
    Store* store = local(type);
    if ((store == nullptr || !search(Tier::local, *store)) && !bundles_.empty()) {
      last = Tier::bundles;
      bundles_.find([&](const auto& bundle) { return search(Tier::bundles, *bundle); });
    }
    if (!hit && attempt == Attempt::first) return std::nullopt;
    if (RemoteTier* shared = hit ? nullptr : remote(); shared && shared->reads()) {
      last = Tier::remote;
      const auto accepts = [&](const Entry& entry) { return lookup.accepts(entry); };
      Download download(writes() ? store : nullptr, settings_.download_progress);
      auto entry = lookup.search([&](const Key& key) { return shared->find(type, key, download); });
      if (!entry && request) entry = shared->await(type, lookup.key(), accepts, *request, download);
      if (entry) hit.emplace(Hit{*entry, keep(type, *entry, download), Tier::remote});
    }
    report(type, lookup.key(), last, hit);
    return hit;
  }

  /// As `put`, and sends the entry to the remote, now or later. The remote may answer with an
  /// earlier result that `accept` takes, which then replaces `entry`.
  Store* share(ArtifactType type, Entry& entry, const AcceptEntry& accept, Lease* lease) {
    RemoteTier* shared = writes() ? remote() : nullptr;
    const bool is_sent = shared != nullptr && shared->publish_if_urgent(type, entry, accept, lease);
    Store* store = put(type, entry);
    if (shared && !is_sent) shared->publish_later(type, entry, store);
    return store;
  }

  /// Stores the entry on this machine. Returns the store that took it, or null.
  Store* put(ArtifactType type, const Entry& entry) {
    Store* store = local(type);
    if (!writes() || store == nullptr) return nullptr;
    const auto taken = guard(type, Tier::local, Step::write,
                             [&] { return std::optional(store->put(type, entry)); });
    if (taken.value_or(false)) {
      reporter_.announce(Event::Kind::store, type, Tier::local, entry);
      return store;
    }
    if (taken) {
      too_large_.warn("{} {} ({}) does not fit its cache, and is not stored", type,
                      quote(entry.key.text()), format_size(entry.content.size()));
    }
    // What the entry should have replaced must not be served in its stead.
    quietly([&] { return store->remove(type, entry.key); });
    return nullptr;
  }

  /// As `put`, for an entry from the remote, which its download may have stored already.
  Store* keep(ArtifactType type, const Entry& entry, const Download& download) {
    if (!download.has_stored(entry)) return put(type, entry);
    reporter_.announce(Event::Kind::store, type, Tier::local, entry);
    return local(type);
  }

  /// As `put` for each entry, but faster. Gives the keys of those that the store took.
  std::vector<Key> put_many(ArtifactType type, std::span<const Entry> entries) {
    Store* store = local(type);
    const bool all =
        writes() && store != nullptr && quietly([&] { return store->put_many(type, entries); });
    std::vector<Key> taken;
    for (const Entry& entry : entries) {
      if (all) reporter_.announce(Event::Kind::store, type, Tier::local, entry);
      if (all || put(type, entry)) taken.push_back(entry.key);
    }
    return taken;
  }

  bool remove(ArtifactType type, const Key& key) {
    Store* store = local(type);
    return writes() && store != nullptr &&
           guard(type, Tier::local, Step::write, [&] { return store->remove(type, key); });
  }

  bool stays(ArtifactType type, const Key& key) const {
    return quietly([&] { return local(type)->contains(type, key); });
  }

  /// Whether a tier on this machine has the key.
  bool has(ArtifactType type, const Key& key) const {
    const auto holds = [&](const auto& store) {
      return store && quietly([&] { return store->contains(type, key); });
    };
    return holds(local(type)) || bundles_.find(holds) != nullptr;
  }

  /// The entry in `store`, for a save.
  std::optional<Entry> peek(Store& store, ArtifactType type, const Key& key) {
    const Tier tier = &store == local(type) ? Tier::local : Tier::bundles;
    return guard(type, tier, Step::read, [&] { return store.peek(type, key); });
  }

  /// The entries of every tier on this machine, or those of one subject, nearest tier first.
  std::vector<EntryInfo> list(ArtifactType type, std::optional<std::string_view> subject) {
    if (settings_.mode == Mode::off) return {};
    std::vector<EntryInfo> all;
    const auto add = [&](Tier tier, Store& store) {
      const auto some = guard(type, tier, Step::read, [&] {
        return subject ? store.list_subject(type, *subject) : store.list(type);
      });
      all.insert(all.end(), some.begin(), some.end());
    };
    if (Store* store = local(type)) add(Tier::local, *store);
    bundles_.for_each([&](const auto& bundle) { add(Tier::bundles, *bundle); });
    return all;
  }

  enum class Step { read, write };

  /// What `call` returns, or an empty result if it throws.
  template <class Call>
  std::invoke_result_t<Call> guard(ArtifactType type, Tier tier, Step step, Call call) {
    try {
      return call();
    } catch (const std::exception& error) {
      reporter_.error(type, tier, error.what());
      failed_.at(static_cast<std::size_t>(tier))
          .at(static_cast<std::size_t>(step))
          .warn("{}; {}", error.what(),
                step == Step::read ? "taken as a miss" : "going on without storing");
      return {};
    }
  }

 private:
  struct Replacement {
    ArtifactType type;
    std::shared_ptr<Store> store;
  };

  /// Every tier before `last` missed.
  void report(ArtifactType type, const Key& key, Tier last, const std::optional<Hit>& hit) {
    Counters& counters = reporter_.counters();
    if (last != Tier::local) counters.add(type, Tier::local, {.misses = 1});
    if (last == Tier::remote && !bundles_.empty()) counters.add(type, Tier::bundles, {.misses = 1});
    if (hit) {
      counters.add(type, last, {.hits = 1, .time_saved = hit->entry.compile_time});
      reporter_.announce(
          {Event::Kind::hit, type, last, &key, hit->entry.content.size(), hit->entry.compile_time});
    } else {
      counters.add(type, last, {.misses = 1});
      reporter_.announce({Event::Kind::miss, type, last, &key});
    }
  }

  template <class Call>
  static bool quietly(Call call) try {
    return call();
  } catch (const std::exception& error) {
    log(LogLevel::debug, "{}", error.what());
    return false;
  }

  const Settings& settings_;
  Store* disk_;
  Reporter& reporter_;
  AppendOnlyList<Replacement> replacements_;
  AppendOnlyList<std::shared_ptr<Store>> bundles_;
  /// By tier and step. The remote tier has its own.
  std::array<std::array<WarnOnce, 2>, 2> failed_;
  WarnOnce too_large_;
  WarnOnce unattached_;
  std::atomic<RemoteTier*> remote_ = nullptr;
  std::atomic<bool> is_remote_chosen_ = false;
  /// Last, since their uploads read from the other stores until they end.
  AppendOnlyList<RemoteTier> remotes_;
};

}  // namespace preheat::detail
