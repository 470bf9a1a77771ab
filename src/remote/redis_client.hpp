#pragma once

#include <string>
#include <vector>

#include "pool.hpp"
#include "redis_connection.hpp"
#include "url.hpp"

namespace preheat::detail {

/// Runs commands on one Redis database, from any thread. Nothing is ever sent twice.
class RedisClient {
 public:
  RedisClient(const Server& server, Url& url)
      : server_(&server), host_(url.host), port_(url.port.value_or(6379)) {
    if (url.scheme == "rediss") tls_.emplace(url);
    if (!url.user.empty() && url.password.empty()) {
      url.refuse("has a user and no password; write redis://:PASSWORD@HOST or USER:PASSWORD@HOST");
    }
    if (!url.user.empty()) {
      greeting_.add({"AUTH", url.user, url.password});
    } else if (!url.password.empty()) {
      greeting_.add({"AUTH", url.password});
    }
    if (url.path.empty()) return;
    if (!whole_number<std::uint32_t>(url.path)) {
      url.refuse("has a path that is not a database number; give a key prefix as ?prefix=NAME");
    }
    greeting_.add({"SELECT", url.path});
  }

  /// A reply for each command, or up to the first that is an error.
  std::vector<RedisReply> attempt(const RedisPipeline& commands) {
    Deadline deadline(*server_, commands.size());
    auto connection = pool_.take();
    for (; connection && !connection->is_open(); connection = pool_.take()) {
      ++server_->disconnections;
    }
    if (!connection) connection = connect(deadline);
    auto replies = connection->run(commands, deadline);
    if (!ends_in_error(replies)) pool_.give_back(std::move(connection));
    return replies;
  }

  /// A reply for each command. An error among them is thrown.
  std::vector<RedisReply> run(const RedisPipeline& commands) {
    auto replies = attempt(commands);
    if (!replies.empty()) expect_success(*replies.back());
    return replies;
  }

  void expect_success(const redisReply& reply) const {
    if (reply.type == REDIS_REPLY_ERROR) server_->fail("answered " + quote(text_in(reply)));
  }

  void expect(const redisReply& reply, int type) const {
    if (reply.type != type) server_->fail("sent a reply of the wrong kind");
  }

 private:
  static bool ends_in_error(const std::vector<RedisReply>& replies) {
    return !replies.empty() && replies.back()->type == REDIS_REPLY_ERROR;
  }

  std::unique_ptr<RedisConnection> connect(Deadline& deadline) const {
    auto connection =
        std::make_unique<RedisConnection>(*server_, host_, port_, tls_ ? &*tls_ : nullptr);
    // A slow lookup of the host's name must not fail every connection.
    deadline.renew();
    const auto replies = connection->run(greeting_, deadline);
    if (!ends_in_error(replies)) return connection;
    // What the server quotes may be the password.
    const std::string_view words = text_in(*replies.back());
    server_->fail("refused the login: " + quote(words.substr(0, words.find_first_of("'`\""))));
  }

  const Server* server_;
  std::string host_;
  std::uint16_t port_;
  std::optional<TlsSettings> tls_;
  RedisPipeline greeting_;
  Pool<RedisConnection> pool_;
};

}  // namespace preheat::detail
