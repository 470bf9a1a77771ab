#include "redis_client.hpp"
#include "redis_lease.hpp"
#include "server_store.hpp"
#include "stores.hpp"

namespace preheat::detail {
namespace {

class RedisStore final : public ServerStore {
 public:
  explicit RedisStore(Url& url)
      : ServerStore(url, 512 << 20),
        client_(server(), url),
        prefix_(url.take("prefix").value_or("preheat") + ':'),
        expiry_(url.take_duration("expiry")),
        lease_term_(url.take_duration("lease").value_or(std::chrono::seconds(10))) {
    // hiredis counts the bytes of a command in an int.
    if (server().max_value_size > 1 << 30)
      url.refuse("has a max_size above 1GiB, the most for Redis");
  }

  bool offers_leases() const override { return true; }

  std::unique_ptr<Lease> try_lease(ArtifactType type, const Key& key) override {
    const auto complain = [this, type, key](std::string_view cause) {
      unrenewed_.warn("cannot renew the lease on {} {}, so another host may compile it too: {}",
                      type, quote(key.text()), cause);
    };
    return RedisLease::try_take(client_, prefix_ + name_of(type, key) + ":lease", lease_term_,
                                complain);
  }

 private:
  std::vector<std::optional<Bytes>> read(const std::vector<std::string>& names) override {
    RedisPipeline commands;
    for (const std::string& name : names) commands.add({"GET", prefix_ + name});
    std::vector<std::optional<Bytes>> values;
    for (const RedisReply& reply : client_.run(commands)) {
      auto& value = values.emplace_back();
      if (reply->type == REDIS_REPLY_NIL) continue;
      client_.expect(*reply, REDIS_REPLY_STRING);
      value = Bytes(text_in(*reply), reply);
    }
    return values;
  }

  PutResult write(const std::string& name, const Bytes& value, Condition condition) override {
    const std::string key = prefix_ + name;
    const std::string milliseconds = expiry_ ? std::to_string(expiry_->count()) : "";
    std::vector<std::string_view> words = {"SET", key, value.view()};
    if (condition == Condition::if_absent) words.emplace_back("NX");
    if (expiry_) words.insert(words.end(), {"PX", milliseconds});

    const RedisReply reply = client_.attempt(RedisPipeline().add(words)).front();
    // The answer to a value past the server's proto-max-bulk-len.
    if (text_in(*reply).ends_with("invalid bulk length")) return PutResult::declined;
    client_.expect_success(*reply);
    return reply->type == REDIS_REPLY_NIL ? PutResult::already_there : PutResult::stored;
  }

  bool exists(const std::string& name) override { return count("EXISTS", name) != 0; }
  bool erase(const std::string& name) override { return count("DEL", name) != 0; }

  std::string index(const std::string& prefix) override {
    std::string pattern;
    for (const char c : prefix_ + prefix) pattern += {'\\', c};
    pattern += '*';

    std::string names;
    std::string cursor = "0";
    do {
      const auto page = client_.run({"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"}).front();
      if (page->elements != 2) server().fail("sent a malformed listing");
      cursor = text_in(*page->element[0]);
      const redisReply& found = *page->element[1];
      for (const redisReply* name : std::span(found.element, found.elements)) {
        (names += text_in(*name)) += '\n';
      }
    } while (cursor != "0");
    return names;
  }

  long long count(std::string_view command, const std::string& name) {
    const RedisReply reply = client_.run({command, prefix_ + name}).front();
    client_.expect(*reply, REDIS_REPLY_INTEGER);
    return reply->integer;
  }

  RedisClient client_;
  std::string prefix_;
  std::optional<std::chrono::milliseconds> expiry_;
  std::chrono::milliseconds lease_term_;
  WarnOnce unrenewed_;
};

}  // namespace

std::shared_ptr<Store> open_redis(Url& url) { return std::make_shared<RedisStore>(url); }

}  // namespace preheat::detail
