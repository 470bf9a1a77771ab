#include "redis_connection.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <new>
#include <system_error>

#include <preheat/detail/core/made_once.hpp>

namespace preheat::detail {
namespace {

/// hiredis sets memory aside for as many elements as an array claims, before any has arrived.
void refuse_huge_arrays(redisReader& reader) {
  static constinit redisReplyObjectFunctions usual{};
  static constinit redisReplyObjectFunctions bounded{};
  reader.fn = &made_once([&] {
    bounded = usual = *reader.fn;
    bounded.createArray = [](const redisReadTask* task, auto count) -> void* {
      return count <= 1 << 20 ? usual.createArray(task, count) : nullptr;
    };
    return &bounded;
  });
}

}  // namespace

RedisPipeline& RedisPipeline::add(const std::vector<std::string_view>& words) {
  tail_ += fmt::format("*{}\r\n", words.size());
  for (const std::string_view word : words) add_word(word);
  ++size_;
  return *this;
}

RedisPipeline& RedisPipeline::add_set(std::string_view key, const Body& value,
                                      const std::vector<std::string_view>& options) {
  tail_ += fmt::format("*{}\r\n", 3 + options.size());
  add_word("SET");
  add_word(key);
  // Up to this size, a copy costs less than more packets.
  if (value.size() <= 256 << 10) {
    add_word(value.joined());
  } else {
    body_.append(Bytes(fmt::format("{}${}\r\n", tail_, value.size())));
    body_.append(value);
    tail_ = "\r\n";
  }
  for (const std::string_view word : options) add_word(word);
  has_value_ = true;
  ++size_;
  return *this;
}

void RedisPipeline::add_word(std::string_view word) {
  tail_.append(fmt::format("${}\r\n", word.size())).append(word).append("\r\n");
}

Body RedisPipeline::bytes() const {
  Body whole = body_;
  whole.append(Bytes(tail_, nullptr));
  return whole;
}

RedisConnection::RedisConnection(const Server& server, const std::string& host, std::uint16_t port,
                                 const TlsSettings* tls)
    : server_(&server), context_(redisConnectNonBlock(host.c_str(), port), redisFree) {
  if (!context_) throw std::bad_alloc();
  if (context_->err != 0) server.fail(fmt::format("cannot be reached: {}", context_->errstr));
  fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  // hiredis would otherwise free its buffer after each value of more than 16 KiB.
  context_->reader->maxbuf = 4 * buffer_.size();
  refuse_huge_arrays(*context_->reader);
  if (tls) tls_.emplace(*tls, server, host);
}

std::vector<RedisReply> RedisConnection::run(const RedisPipeline& commands, Deadline& deadline) {
  std::vector<RedisReply> replies;
  const Body bytes = commands.bytes();
  Body::Reader reader(bytes);
  std::string_view unsent;
  // Replies that hold no whole value must pass however low max_size is.
  const std::uint64_t longest_reply = server_->max_value_size + (1 << 20);
  std::uint64_t reply_size = 0;
  while (replies.size() < commands.size()) {
    if (unsent.empty()) unsent = next_output(reader);
    if (!unsent.empty()) {
      const std::size_t sent = send_some(unsent);
      unsent.remove_prefix(sent);
      deadline.moved(sent);
      if (commands.has_value()) server_->upload_activity += sent;
      if (unsent.empty()) unsent = next_output(reader);
    }
    pollfd socket{context_->fd, static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    poll(&socket, 1, deadline.next_wait());
    if ((socket.revents & ~POLLOUT) == 0) continue;

    const std::size_t received = receive_some();
    deadline.moved(received);
    reply_size += received;
    if (reply_size > longest_reply) server_->fail("sent more than max_size");
    while (RedisReply reply = next_reply()) {
      reply_size = 0;
      replies.push_back(std::move(reply));
      if (replies.size() > commands.size()) server_->fail("sent more replies than were asked for");
      if (replies.back()->type == REDIS_REPLY_ERROR) return replies;
    }
  }
  return replies;
}

bool RedisConnection::is_open() const {
  pollfd socket{context_->fd, POLLIN, 0};
  return poll(&socket, 1, 0) == 0;
}

std::string_view RedisConnection::next_output(Body::Reader& commands) {
  if (!tls_) return commands.next();
  if (tls_->is_ready()) tls_->write(commands.next(buffer_.size()));
  return encrypted_ = tls_->take_output();
}

std::size_t RedisConnection::send_some(std::string_view bytes) {
  const ssize_t count = send(context_->fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) return count;
  // A server that hangs up may have said why, which the next read will tell.
  if (errno == EAGAIN || errno == EINTR || errno == EPIPE || errno == ECONNRESET) return 0;
  fail(errno);
}

std::size_t RedisConnection::receive_some() {
  const ssize_t count = recv(context_->fd, buffer_.data(), buffer_.size(), 0);
  if (count == 0) server_->fail("hung up before its reply was complete");
  if (count == -1 && (errno == EAGAIN || errno == EINTR)) return 0;
  if (count == -1) fail(errno);
  const auto feed = [this](std::string_view plain) {
    if (redisReaderFeed(context_->reader, plain.data(), plain.size()) != REDIS_OK) {
      throw std::bad_alloc();
    }
  };
  const std::string_view received(buffer_.data(), count);
  tls_ ? tls_->receive(received, feed) : feed(received);
  return count;
}

RedisReply RedisConnection::next_reply() {
  void* reply = nullptr;
  if (redisReaderGetReply(context_->reader, &reply) != REDIS_OK) {
    server_->fail("does not answer as Redis does; check the host and the port");
  }
  if (reply == nullptr) return nullptr;
  return {static_cast<redisReply*>(reply), freeReplyObject};
}

void RedisConnection::fail(int cause) const {
  server_->fail("cannot be reached: " + std::generic_category().message(cause));
}

}  // namespace preheat::detail
