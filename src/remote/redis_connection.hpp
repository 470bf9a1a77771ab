#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hiredis/hiredis.h>

#include "deadline.hpp"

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

  std::string_view bytes() const noexcept { return bytes_; }
  std::size_t size() const noexcept { return size_; }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
};

/// One connection, for one thread at a time.
///
/// hiredis connects, formats and parses. The bytes move here, since its own writes raise SIGPIPE,
/// and its timeout starts anew with every byte.
class RedisConnection {
 public:
  RedisConnection(const Server& server, const std::string& host, std::uint16_t port);

  /// A reply for each command, or up to the first that is an error. After such a reply or an
  /// exception, the connection is of no more use.
  std::vector<RedisReply> run(const RedisPipeline& commands, Deadline& deadline);

  /// False if the server hung up while the connection was idle.
  bool is_open() const;

 private:
  std::size_t send_some(std::string_view bytes);
  std::size_t receive_some();
  RedisReply next_reply();
  [[noreturn]] void fail(int cause) const;

  const Server* server_;
  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
  std::vector<char> buffer_ = std::vector<char>(128 << 10);
};

}  // namespace preheat::detail
