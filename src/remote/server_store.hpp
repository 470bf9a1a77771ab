#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include <preheat/detail/core/log.hpp>
#include <preheat/store/store.hpp>

#include "server.hpp"
#include "url.hpp"
#include "value_format.hpp"

namespace preheat::detail {

/// A `Store` on a server that maps names to values. Each protocol adds only the transport.
///
/// The server's troubles throw `ErrorCode::io`, and a value that fails its checks another code.
class ServerStore : public Store {
 public:
  std::optional<Entry> get(ArtifactType type, const Key& key) final {
    const auto value = read({name_of(type, key)}).front();
    if (!value) return std::nullopt;
    try {
      return decode_value(*value, type, key);
    } catch (const Error& error) {
      throw Error(error.code(), "{} sent a bad value for {}: {}", server_.name, quote(key.text()),
                  error.what());
    }
  }

  /// Throws `ErrorCode::limit_exceeded` if several entries are together too large to hold.
  std::vector<std::optional<Entry>> get_many(ArtifactType type, std::span<const Key> keys) final {
    std::vector<std::string> names;
    names.reserve(keys.size());
    for (const Key& key : keys) names.push_back(name_of(type, key));
    const auto values = read(names);
    std::vector<std::optional<Entry>> entries(keys.size());
    std::uint64_t decoded_size = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (values[i]) unless_damaged([&] { entries[i] = decode_value(*values[i], type, keys[i]); });
      if (entries[i]) server_.check_batch(keys.size(), decoded_size += entries[i]->content.size());
    }
    return entries;
  }

  bool put(ArtifactType type, const Entry& entry) final {
    return put(type, entry, Condition::always) == PutResult::stored;
  }

  PutResult put_if_absent(ArtifactType type, const Entry& entry) final {
    return put(type, entry, Condition::if_absent);
  }

  bool remove(ArtifactType type, const Key& key) final { return erase(name_of(type, key)); }

  bool contains(ArtifactType type, const Key& key) final { return exists(name_of(type, key)); }

  /// Downloads every entry of the type, since a name does not tell its key.
  std::vector<EntryInfo> list(ArtifactType type) final {
    std::vector<EntryInfo> infos;
    for (const std::string& name : names_in(index(prefix_of(type)), prefix_of(type))) {
      const auto value = read({name}).front();
      if (!value) continue;
      unless_damaged([&] {
        const EntryHead head = EntryHead::read(value->view());
        const Key key = Key::from_record(head.key_record);
        if (name_of(type, key) == name) infos.push_back({key, head.content_size});
      });
    }
    return infos;
  }

  void interrupt() noexcept final { ++server_.interruptions; }

 protected:
  enum class Condition { always, if_absent };

  /// Takes the options that every protocol has.
  ServerStore(Url& url, std::uint64_t usual_max_size)
      : server_{url.origin(), url.take_duration("timeout").value_or(std::chrono::seconds(1)),
                url.take_size("max_size").value_or(usual_max_size)} {}

  const Server& server() const noexcept { return server_; }

  static std::string name_of(ArtifactType type, const Key& key) {
    return prefix_of(type) + key.digest().hex();
  }

 private:
  /// One result for each name, in their order.
  virtual std::vector<std::optional<Bytes>> read(const std::vector<std::string>& names) = 0;
  virtual PutResult write(const std::string& name, const Bytes& value, Condition condition) = 0;
  virtual bool exists(const std::string& name) = 0;
  virtual bool erase(const std::string& name) = 0;
  /// Any text that mentions every name that starts with `prefix`.
  virtual std::string index(const std::string& prefix) = 0;

  static std::string prefix_of(ArtifactType type) { return std::string(type.name()) + '-'; }

  static std::set<std::string> names_in(std::string_view text, std::string_view prefix) {
    constexpr std::size_t digest_digits = 2 * sizeof(Digest);
    std::set<std::string> names;
    for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at + 1)) {
      const std::string_view digits = text.substr(at + prefix.size(), digest_digits);
      if (digits.size() == digest_digits &&
          digits.find_first_not_of("0123456789abcdef") == std::string::npos) {
        names.emplace(text.substr(at, prefix.size() + digest_digits));
      }
    }
    return names;
  }

  /// One bad value must not spoil a batch. A `get` of its key reports it.
  template <class Decode>
  void unless_damaged(Decode decode) const try {
    decode();
  } catch (const Error& error) {
    log(LogLevel::debug, "{} sent a bad value: {}", server_.name, error.what());
  }

  PutResult put(ArtifactType type, const Entry& entry, Condition condition) {
    const Bytes value = encode_value(type, entry);
    if (value.size() > server_.max_value_size) return PutResult::declined;
    return write(name_of(type, entry.key), value, condition);
  }

  Server server_;
};

}  // namespace preheat::detail
