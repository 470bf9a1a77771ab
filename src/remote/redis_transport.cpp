#include "redis_client.hpp"
#include "redis_lease.hpp"
#include "transport.hpp"

namespace preheat::detail {
namespace {

/// Redis copies each reply into a buffer that counts toward its `maxmemory`, and evicts keys to
/// make room for that. So a value is read in parts of at most this size, one at a time.
constexpr std::size_t longest_redis_read = 256 << 10;

class RedisTransport final : public Transport {
 public:
  explicit RedisTransport(Url& url)
      : Transport(url, lookup_timeout, 512 << 20),
        prefix_(url.take("prefix").value_or("preheat") + ':'),
        address_(fmt::format("{}{}", url.folder(), prefix_)),
        expiry_(url.take_duration("expiry")),
        lease_term_(url.take_duration("lease").value_or(default_lease_term)),
        client_(server(), url) {
    if (server().max_value_size > 1 << 30) {
      url.refuse("has a max_size above 1GiB, the most for Redis");
    }
  }

  std::string address() const override { return address_; }

  std::vector<std::optional<ValueStart>> read_starts(std::span<const std::string> names) override {
    const std::size_t size = std::min(longest_redis_read, 16 * longest_redis_read / names.size());
    const bool by_range = may_read_ranges_;
    const std::string last = std::to_string(size - 1);
    RedisPipeline commands;
    for (const std::string& name : names) {
      const std::string key = prefix_ + name;
      by_range ? commands.add({"GETRANGE", key, "0", last}) : commands.add({"GET", key});
    }
    const auto replies = client_.attempt(commands);
    if (by_range && forbids_ranges(*replies.back())) {
      may_read_ranges_ = false;
      return read_starts(names);
    }
    client_.expect_success(*replies.back());

    std::vector<std::optional<ValueStart>> starts;
    for (const RedisReply& reply : replies) {
      auto& start = starts.emplace_back();
      if (reply->type == REDIS_REPLY_NIL) continue;
      client_.expect(*reply, REDIS_REPLY_STRING);
      const std::string_view text = text_in(*reply);
      // To GETRANGE, a key that is absent is empty.
      if (!text.empty()) start = {Bytes(text, reply), !by_range || text.size() < size};
    }
    return starts;
  }

  void read(const std::string& name, std::span<const ValueRange> ranges,
            const ByteSink& sink) override {
    const std::uint64_t end = ranges.back().end();
    for (std::uint64_t at = ranges.front().offset; at < end; at += longest_redis_read) {
      const std::uint64_t size = std::min<std::uint64_t>(longest_redis_read, end - at);
      const RedisReply reply =
          client_
              .run({"GETRANGE", prefix_ + name, std::to_string(at), std::to_string(at + size - 1)})
              .front();
      client_.expect(*reply, REDIS_REPLY_STRING);
      sink(at, text_in(*reply).substr(0, size));
      if (reply->len < size) return;
    }
  }

  PutResult write(const std::string& name, const Body& value) override {
    return set(name, value, {});
  }

  PutResult create(const std::string& name, const Body& value) override {
    return set(name, value, {"NX"});
  }

  bool exists(const std::string& name) override { return count("EXISTS", name) != 0; }
  bool erase(const std::string& name) override { return count("DEL", name) != 0; }

  std::optional<std::chrono::milliseconds> lease_term() const override { return lease_term_; }

  std::unique_ptr<Lease> try_lease(const std::string& name,
                                   const LeaseComplaint& complain) override {
    return RedisLease::try_take(client_, prefix_ + name + ":lease", lease_term_, complain);
  }

 private:
  /// A user whose rights were written for release 0.2.0 has GET alone.
  static bool forbids_ranges(const redisReply& reply) {
    const std::string_view text = text_in(reply);
    return reply.type == REDIS_REPLY_ERROR &&
           (text.starts_with("NOPERM") || text.starts_with("ERR unknown command"));
  }

  PutResult set(const std::string& name, const Body& value, std::vector<std::string_view> options) {
    const std::string milliseconds = expiry_ ? std::to_string(expiry_->count()) : "";
    if (expiry_) options.insert(options.end(), {"PX", milliseconds});
    const RedisReply reply =
        client_.attempt(RedisPipeline().add_set(prefix_ + name, value, options)).front();
    // The answer to a value past the server's proto-max-bulk-len.
    if (text_in(*reply).ends_with("invalid bulk length")) return PutResult::declined;
    client_.expect_success(*reply);
    return reply->type == REDIS_REPLY_NIL ? PutResult::already_there : PutResult::stored;
  }

  long long count(std::string_view command, const std::string& name) {
    const RedisReply reply = client_.run({command, prefix_ + name}).front();
    client_.expect(*reply, REDIS_REPLY_INTEGER);
    return reply->integer;
  }

  std::string prefix_;
  std::string address_;
  std::optional<std::chrono::milliseconds> expiry_;
  std::chrono::milliseconds lease_term_;
  RedisClient client_;
  std::atomic<bool> may_read_ranges_ = true;
};

}  // namespace

std::unique_ptr<Transport> open_redis(Url& url) { return std::make_unique<RedisTransport>(url); }

}  // namespace preheat::detail
