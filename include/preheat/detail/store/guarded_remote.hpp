#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/breaker.hpp>
#include <preheat/detail/store/reporter.hpp>
#include <preheat/detail/store/streaming_store.hpp>

namespace preheat::detail {

/// A remote store behind its breakers. Each failure becomes an empty result, a count and at most
/// one warning.
class GuardedRemote {
 public:
  enum class Manner {
    usual,
    /// For those who ride out an outage: the call is made during a rest, and gives no warning.
    insisting,
  };

  GuardedRemote(std::shared_ptr<Store> store, Reporter& reporter)
      : store_(std::move(store)),
        server_(dynamic_cast<StreamingStore*>(store_.get())),
        reporter_(reporter) {}

  Store& store() const { return *store_; }
  /// Null for a user's own store.
  StreamingStore* server() const { return server_; }
  Reporter& reporter() const { return reporter_; }

  std::chrono::milliseconds lease_term() const {
    return server_ ? server_->lease_term() : default_lease_term;
  }

  /// What a read returns; nothing if it fails or is not made.
  template <class Call>
  std::optional<std::invoke_result_t<Call>> read(ArtifactType type, Call call,
                                                 Manner manner = Manner::usual) {
    return through(lookups_, type, call, manner);
  }

  /// The same for a write.
  template <class Call>
  std::optional<std::invoke_result_t<Call>> write(ArtifactType type, Call call,
                                                  Manner manner = Manner::usual) {
    return through(write_breaker(), type, call, manner);
  }

  /// A `read` of one entry.
  std::optional<std::optional<Entry>> get(ArtifactType type, const Key& key, Download& download,
                                          Manner manner = Manner::usual) {
    const auto call = [&] {
      return server_ ? server_->fetch(type, key, download) : store_->get(type, key);
    };
    return read(type, call, manner);
  }

  bool writes_rest() { return write_breaker().rests(Breaker::Clock::now()); }
  WarnOnce& outage_warning() { return outage_; }

 private:
  /// A full server still serves hits, so writes rest on their own, unless lookups fail too.
  Breaker& write_breaker() { return lookups_.is_failing() ? lookups_ : changes_; }

  template <class Call>
  std::optional<std::invoke_result_t<Call>> through(Breaker& breaker, ArtifactType type, Call call,
                                                    Manner manner) {
    const auto start = Breaker::Clock::now();
    if (manner == Manner::usual && !breaker.admits(start)) return std::nullopt;
    try {
      std::optional<std::invoke_result_t<Call>> result(std::in_place, call());
      breaker.succeeded();
      return result;
    } catch (const std::exception& failure) {
      // A bad value is one entry's fault, and the next upload replaces it.
      const auto* error = dynamic_cast<const Error*>(&failure);
      const bool is_outage = error == nullptr || error->code() == ErrorCode::io;
      is_outage ? breaker.failed(start, Breaker::Clock::now()) : breaker.succeeded();
      reporter_.error(type, Tier::remote, failure.what());
      if (is_outage && manner == Manner::insisting) {
        log(LogLevel::debug, "{}; trying again", failure.what());
      } else {
        (is_outage ? outage_ : bad_value_).warn("{}; going on without it", failure.what());
      }
      return std::nullopt;
    }
  }

  std::shared_ptr<Store> store_;
  StreamingStore* server_;
  Reporter& reporter_;
  Breaker lookups_;
  Breaker changes_;
  WarnOnce outage_;
  WarnOnce bad_value_;
};

}  // namespace preheat::detail
