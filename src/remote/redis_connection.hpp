#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hiredis/hiredis.h>

#include "body.hpp"
#include "deadline.hpp"
#include "tls.hpp"

namespace preheat::detail {

using RedisReply = std::shared_ptr<const redisReply>;

inline std::string_view text_in(const redisReply& reply) {
  return reply.str == nullptr ? std::string_view() : std::string_view(reply.str, reply.len);
}

/// Commands that travel together.
class RedisPipeline {
 public:
  RedisPipeline() = default;
  RedisPipeline(std::initializer_list<std::string_view> words) { add(words); }

  RedisPipeline& add(const std::vector<std::string_view>& words);
  /// Adds a SET, and does not copy a large value.
  RedisPipeline& add_set(std::string_view key, const Body& value,
                         const std::vector<std::string_view>& options);

  Body bytes() const;
  bool has_value() const noexcept { return has_value_; }
  std::size_t size() const noexcept { return size_; }

 private:
  void add_word(std::string_view word);

  Body body_;
  /// What follows `body_`.
  std::string tail_;
  bool has_value_ = false;
  std::size_t size_ = 0;
};

/// One connection, for one thread at a time.
///
/// hiredis connects and parses. The bytes move here, since its own writes raise SIGPIPE,
/// and its timeout starts anew with every byte.
class RedisConnection {
 public:
  /// `tls` is null for a plain connection.
  RedisConnection(const Server& server, const std::string& host, std::uint16_t port,
                  const TlsSettings* tls);

  /// A reply for each command, or up to the first that is an error. After such a reply or an
  /// exception, the connection is of no more use.
  std::vector<RedisReply> run(const RedisPipeline& commands, Deadline& deadline);

  /// False if the server hung up while the connection was idle.
  bool is_open() const;

 private:
  /// The next bytes for the socket, valid until the next call. Empty if there are none for now.
  std::string_view next_output(Body::Reader& commands);
  std::size_t send_some(std::string_view bytes);
  std::size_t receive_some();
  RedisReply next_reply();
  [[noreturn]] void fail(int cause) const;

  const Server* server_;
  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
  std::optional<TlsSession> tls_;
  std::string encrypted_;
  std::vector<char> buffer_ = std::vector<char>(128 << 10);
};

}  // namespace preheat::detail
