#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <preheat/core/append_only_list.hpp>
#include <preheat/core/config.hpp>
#include <preheat/core/log.hpp>
#include <preheat/store/counters.hpp>
#include <preheat/store/store.hpp>

namespace preheat::detail {

/// A manager's stores, in the order of a lookup. It applies the mode, does the counting, and turns
/// each failure of a store into a miss. Stores live as long as this object.
class Tiers {
 public:
  using Accept = std::function<bool(const Entry&)>;

  struct Hit {
    Entry entry;
    Store* store;
  };

  /// A miss that will be looked up again is counted then.
  enum class Attempt { first, last };

  /// `disk` is null if there is no usable folder.
  Tiers(Mode mode, Store* disk, Counters& counters)
      : mode_(mode), disk_(disk), counters_(counters) {}

  void set_local(ArtifactType type, std::shared_ptr<Store> store) {
    replacements_.add(type, std::move(store));
  }
  void mount(std::shared_ptr<Store> bundle) { bundles_.add(std::move(bundle)); }

  /// The type's own store, or null.
  Store* local(ArtifactType type) const {
    const auto* found = replacements_.find([&](const auto& each) { return each.type == type; });
    return found ? found->store.get() : disk_;
  }

  bool reads() const { return preheat::reads(mode_); }
  bool writes() const { return preheat::writes(mode_); }

  /// The first entry that `accept` takes. What `accept` throws passes through.
  std::optional<Hit> find(ArtifactType type, const Key& key, const Accept& accept,
                          Attempt attempt) {
    if (!reads()) return std::nullopt;
    std::optional<Hit> hit;
    const auto ask = [&](Tier tier, Store& store) {
      auto entry = guard(type, tier, Step::read, [&] {
        return mode_ == Mode::read_only ? store.peek(type, key) : store.get(type, key);
      });
      if (entry && (!accept || accept(*entry))) hit.emplace(Hit{std::move(*entry), &store});
      return hit.has_value();
    };

    Tier last = Tier::local;
    Store* store = local(type);
    if ((store == nullptr || !ask(Tier::local, *store)) && !bundles_.empty()) {
      last = Tier::bundles;
      bundles_.find([&](const auto& bundle) { return ask(Tier::bundles, *bundle); });
    }
    if (hit || attempt == Attempt::last) count(type, last, hit);
    return hit;
  }

  /// The store that took the entry, or null.
  Store* put(ArtifactType type, const Entry& entry) {
    Store* store = local(type);
    if (!writes() || store == nullptr) return nullptr;
    const auto taken = guard(type, Tier::local, Step::write,
                             [&] { return std::optional(store->put(type, entry)); });
    if (taken.value_or(false)) return store;
    if (taken) {
      warn_once(Tier::local, Step::fit,
                fmt::format("{} {} ({}) does not fit its cache, and is not stored", type,
                            quote(entry.key.text()), format_size(entry.content.size())));
    }
    // What the entry should have replaced must not be served in its stead.
    quietly([&] { return store->remove(type, entry.key); });
    return nullptr;
  }

  bool remove(ArtifactType type, const Key& key) {
    Store* store = local(type);
    return writes() && store != nullptr &&
           guard(type, Tier::local, Step::write, [&] { return store->remove(type, key); });
  }

  bool stays(ArtifactType type, const Key& key) const {
    return quietly([&] { return local(type)->contains(type, key); });
  }

  /// The entry in `store`, for a save.
  std::optional<Entry> peek(Store& store, ArtifactType type, const Key& key) {
    const Tier tier = &store == local(type) ? Tier::local : Tier::bundles;
    return guard(type, tier, Step::read, [&] { return store.peek(type, key); });
  }

  /// The entries of every tier on this machine, nearest tier first.
  std::vector<EntryInfo> list(ArtifactType type) {
    std::vector<EntryInfo> all;
    const auto add = [&](Tier tier, Store& store) {
      const auto some = guard(type, tier, Step::read, [&] { return store.list(type); });
      all.insert(all.end(), some.begin(), some.end());
    };
    if (Store* store = local(type)) add(Tier::local, *store);
    bundles_.for_each([&](const auto& bundle) { add(Tier::bundles, *bundle); });
    return all;
  }

  enum class Step { read, write, fit };

  /// What `call` returns, or an empty result if it throws.
  template <class Call>
  std::invoke_result_t<Call> guard(ArtifactType type, Tier tier, Step step, Call call) {
    try {
      return call();
    } catch (const std::exception& error) {
      counters_.add(type, tier, {.errors = 1});
      warn_once(tier, step,
                fmt::format("{}; {}", error.what(),
                            step == Step::read ? "taken as a miss" : "going on without storing"));
      return {};
    }
  }

 private:
  struct Replacement {
    ArtifactType type;
    std::shared_ptr<Store> store;
  };

  /// Every tier before `last` missed.
  void count(ArtifactType type, Tier last, const std::optional<Hit>& hit) {
    if (last != Tier::local) counters_.add(type, Tier::local, {.misses = 1});
    counters_.add(
        type, last,
        hit ? Counts{.hits = 1, .time_saved = hit->entry.compile_time} : Counts{.misses = 1});
  }

  /// Later troubles of the same tier and step go to the debug log.
  void warn_once(Tier tier, Step step, std::string_view message) {
    const unsigned bit = 1U << (4 * static_cast<unsigned>(tier) + static_cast<unsigned>(step));
    log((warned_.fetch_or(bit) & bit) == 0 ? LogLevel::warn : LogLevel::debug, "{}", message);
  }

  template <class Call>
  static bool quietly(Call call) try {
    return call();
  } catch (const std::exception& error) {
    log(LogLevel::debug, "{}", error.what());
    return false;
  }

  Mode mode_;
  Store* disk_;
  Counters& counters_;
  AppendOnlyList<Replacement> replacements_;
  AppendOnlyList<std::shared_ptr<Store>> bundles_;
  std::atomic<unsigned> warned_ = 0;
};

}  // namespace preheat::detail
