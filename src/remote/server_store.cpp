#include "server_store.hpp"

#include <algorithm>

#include <preheat/detail/core/log.hpp>

#include "value_format.hpp"

namespace preheat::detail {
namespace {

/// Signed values have names of their own, so that no unsigned one can take their place.
enum class Signing { without, with };

std::string value_name(ArtifactType type, const Key& key, Signing signing) {
  return fmt::format("{}-{}{}", type, key.digest().hex(),
                     signing == Signing::with ? ".signed" : "");
}

class ServerStore final : public StreamingStore {
 public:
  ServerStore(std::unique_ptr<Transport> transport, ServerStoreOptions options)
      : transport_(std::move(transport)), options_(std::move(options)) {
    std::vector<PublicKey> keys = options_.trust.keys();
    if (options_.signer) keys.push_back(options_.signer->public_key());
    options_.trust = Trust::in_keys(std::move(keys));
    if (checks_signatures()) served_ = {Signing::with};
  }

  std::optional<Entry> get(ArtifactType type, const Key& key) override {
    Download download;
    return fetch(type, key, download);
  }

  std::vector<std::optional<Entry>> get_many(ArtifactType type,
                                             std::span<const Key> keys) override {
    Download download;
    return fetch_many(type, keys, download);
  }

  std::optional<Entry> fetch(ArtifactType type, const Key& key, Download& download) override {
    Batch batch(type, {&key, 1}, download);
    fill(batch);
    if (batch.entries[0]) return std::move(batch.entries[0]);
    if (batch.fault) throw Error(*batch.fault);
    if (checks_signatures() && !signs()) explain_if_unsigned(type, key);
    return std::nullopt;
  }

  /// Throws `ErrorCode::limit_exceeded` if several entries are together too large to hold.
  std::vector<std::optional<Entry>> fetch_many(ArtifactType type, std::span<const Key> keys,
                                               Download& download) override {
    Batch batch(type, keys, download);
    fill(batch);
    if (batch.fault) log(LogLevel::debug, "{}", batch.fault->what());
    return std::move(batch.entries);
  }

  bool put(ArtifactType type, const Entry& entry) override {
    return upload(type, entry, &Transport::write) == PutResult::stored;
  }

  PutResult put_if_absent(ArtifactType type, const Entry& entry) override {
    // A host that does not sign follows a signed result that came first.
    if (!signs() && transport_->exists(value_name(type, entry.key, Signing::with))) {
      return PutResult::already_there;
    }
    return upload(type, entry, &Transport::create);
  }

  bool remove(ArtifactType type, const Key& key) override {
    return transport_->erase(own_name(type, key));
  }

  bool contains(ArtifactType type, const Key& key) override {
    return std::ranges::any_of(served_, [&](Signing signing) {
      return transport_->exists(value_name(type, key, signing));
    });
  }

  bool offers_leases() const override { return transport_->lease_term().has_value(); }

  std::unique_ptr<Lease> try_lease(ArtifactType type, const Key& key) override {
    return transport_->try_lease(own_name(type, key), [this, type, key](std::string_view cause) {
      unrenewed_.warn("cannot renew the lease on {} {}, so another host may compile it too: {}",
                      type, quote(key.text()), cause);
    });
  }

  std::string identity() const override {
    return fmt::format("{} {}", transport_->address(),
                       signs() ? options_.trust.keys().back().fingerprint() : "");
  }

  bool checks_signatures() const override { return options_.trust.demands_signature(); }
  bool signs() const override { return options_.signer.has_value(); }
  std::uint64_t upload_activity() const override { return server().upload_activity; }
  std::uint64_t disconnections() const override { return server().disconnections; }
  std::chrono::milliseconds lease_term() const override {
    return transport_->lease_term().value_or(default_lease_term);
  }
  void interrupt() noexcept override { ++server().interruptions; }

 private:
  struct Batch {
    Batch(ArtifactType of_type, std::span<const Key> wanted, Download& into)
        : type(of_type), keys(wanted), download(into), entries(wanted.size()) {}

    ArtifactType type;
    std::span<const Key> keys;
    Download& download;
    std::vector<std::optional<Entry>> entries;
    std::uint64_t content_size = 0;
    /// Why a value was passed over.
    std::optional<Error> fault;
  };

  Server& server() const { return transport_->server(); }

  std::string own_name(ArtifactType type, const Key& key) const {
    return value_name(type, key, signs() ? Signing::with : Signing::without);
  }

  void fill(Batch& batch) {
    for (const Signing signing : served_) {
      std::vector<std::size_t> lacking;
      std::vector<std::string> names;
      for (std::size_t i = 0; i < batch.keys.size(); ++i) {
        if (batch.entries[i]) continue;
        lacking.push_back(i);
        names.push_back(value_name(batch.type, batch.keys[i], signing));
      }
      if (names.empty()) return;
      auto starts = transport_->read_starts(names);
      for (std::size_t n = 0; n < names.size(); ++n) {
        if (starts[n]) decode_into(batch, lacking[n], names[n], *std::exchange(starts[n], {}));
      }
    }
  }

  /// A value that is replaced between two of its ranges reads as damaged, and is read again.
  void decode_into(Batch& batch, std::size_t i, const std::string& name, ValueStart start) {
    for (int tries_left = 3; true;) {
      try {
        batch.entries[i] = decode(batch, batch.keys[i], name, start);
        return;
      } catch (const Error& error) {
        const bool is_batch_too_large =
            error.code() == ErrorCode::limit_exceeded && batch.keys.size() > 1;
        if (error.code() == ErrorCode::io || is_batch_too_large) throw;
        const auto again = start.is_whole ? start : transport_->read_starts({&name, 1}).front();
        if (!again) return;
        if (std::exchange(start, *again).bytes != start.bytes && --tries_left > 0) continue;
        batch.fault = Error(error.code(), "{} sent a bad value for {}: {}", server().name,
                            quote(batch.keys[i].text()), error.what());
        return;
      }
    }
  }

  Entry decode(Batch& batch, const Key& key, const std::string& name, const ValueStart& start) {
    const auto read = [&](std::span<const ValueRange> ranges, const ByteSink& sink) {
      transport_->read(name, ranges, [&](std::uint64_t at, std::string_view data) {
        server().check_value_size(at + data.size());
        sink(at, data);
      });
    };
    ValueDecoder decoder(start, read, batch.type, key, options_.trust);
    server().check_batch(batch.keys.size(), batch.content_size += decoder.content_size());
    return decoder.finish(batch.download);
  }

  /// Says once why a host that has just been given `PREHEAT_TRUST` stops hitting.
  void explain_if_unsigned(ArtifactType type, const Key& key) {
    if (has_met_unsigned_ || !transport_->exists(value_name(type, key, Signing::without))) return;
    has_met_unsigned_ = true;
    throw Error(ErrorCode::untrusted,
                "the value that {} has for {} is not signed, and PREHEAT_TRUST demands a signature",
                server().name, quote(key.text()));
  }

  PutResult upload(ArtifactType type, const Entry& entry,
                   PutResult (Transport::*send)(const std::string&, const Body&)) {
    const std::uint64_t interruptions = server().interruptions;
    const auto on_progress = [&] {
      ++server().upload_activity;
      if (server().interruptions != interruptions) server().fail("was left for lack of time");
    };
    const Body value = encode_value(
        type, entry, {signs() ? &*options_.signer : nullptr, options_.scratch_folder, on_progress});
    if (value.size() > server().max_value_size) return PutResult::declined;
    const PutResult result = std::invoke(send, *transport_, own_name(type, entry.key), value);
    if (signs() && result == PutResult::stored) erase_unsigned(type, entry.key);
    return result;
  }

  /// Hosts with no trust would otherwise go on finding the older value first.
  void erase_unsigned(ArtifactType type, const Key& key) try {
    const std::string name = value_name(type, key, Signing::without);
    if (transport_->exists(name)) transport_->erase(name);
  } catch (const Error& error) {
    log(LogLevel::debug, "an unsigned value stays: {}", error.what());
  }

  std::unique_ptr<Transport> transport_;
  ServerStoreOptions options_;
  /// The names under which a lookup searches, in order.
  std::vector<Signing> served_ = {Signing::without, Signing::with};
  std::atomic<bool> has_met_unsigned_ = false;
  WarnOnce unrenewed_;
};

}  // namespace

std::shared_ptr<Store> make_server_store(std::unique_ptr<Transport> transport,
                                         ServerStoreOptions options) {
  return std::make_shared<ServerStore>(std::move(transport), std::move(options));
}

}  // namespace preheat::detail
