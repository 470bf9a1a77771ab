#pragma once

#include <exception>
#include <optional>
#include <string_view>
#include <utility>

#include <preheat/detail/core/append_only_list.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/counters.hpp>
#include <preheat/store/event.hpp>

namespace preheat::detail {

/// Tells the counts and a manager's observers what its tiers do.
class Reporter {
 public:
  Reporter(std::optional<CacheFolder> folder, bool writable)
      : counters_(std::move(folder), writable) {}

  Counters& counters() { return counters_; }
  void add_observer(Observer observer) { observers_.add(std::move(observer)); }

  /// Only tells the observers.
  void announce(const Event& event) {
    observers_.for_each([&](const Observer& observer) {
      try {
        observer(event);
      } catch (const std::exception& error) {
        observer_failed_.warn("an observer failed: {}", error.what());
      }
    });
  }

  void announce(Event::Kind kind, ArtifactType type, Tier tier, const Entry& entry) {
    announce({kind, type, tier, &entry.key, entry.content.size(), entry.compile_time});
  }

  void error(ArtifactType type, Tier tier, std::string_view message) {
    counters_.add(type, tier, {.errors = 1});
    announce({.kind = Event::Kind::error, .type = type, .tier = tier, .error = message});
  }

 private:
  Counters counters_;
  AppendOnlyList<Observer> observers_;
  WarnOnce observer_failed_;
};

}  // namespace preheat::detail
