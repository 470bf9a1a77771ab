#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>

#include "heartbeat.hpp"
#include "redis_client.hpp"
#include "transport.hpp"

namespace preheat::detail {

/// A Redis key that holds its holder's random token, and expires unless a thread here renews it.
class RedisLease final : public Lease {
 public:
  /// Null while another holds it.
  static std::unique_ptr<Lease> try_take(RedisClient& client, const std::string& name,
                                         std::chrono::milliseconds term,
                                         const LeaseComplaint& complain) {
    const std::string token = random_name() + random_name();
    // The GET comes first, since a server that is full or read-only refuses even a SET that would
    // change nothing.
    RedisPipeline commands{"GET", name};
    const auto replies = client.attempt(
        commands.add({"SET", name, token, "NX", "PX", std::to_string(term.count())}));
    const redisReply& holder = *replies.front();
    const redisReply& taken = *replies.back();
    if (taken.type == REDIS_REPLY_STATUS) {
      return std::make_unique<RedisLease>(client, name, token, term, complain);
    }
    if (holder.type != REDIS_REPLY_STRING) client.expect_success(taken);
    return text_in(holder) == waived ? std::make_unique<Lease>() : nullptr;
  }

  RedisLease(RedisClient& client, std::string name, std::string token,
             std::chrono::milliseconds term, LeaseComplaint complain)
      : client_(&client),
        name_(std::move(name)),
        token_(std::move(token)),
        term_(term),
        complain_(std::move(complain)) {}

  ~RedisLease() override {
    if (!renewal_.stop()) return;
    // A full server refuses the SET, and the lease must end all the same.
    constexpr std::string_view release =
        "if holder == ARGV[1] and (ARGV[3] == '' or "
        "redis.pcall('set', KEYS[1], ARGV[3], 'PX', ARGV[2]).err) then "
        "redis.call('del', KEYS[1]) end";
    try {
      run_script(release);
    } catch (const std::exception& error) {
      log(LogLevel::debug, "a lease is left to lapse: {}", error.what());
    }
  }

  void waive() noexcept override { is_waived_ = true; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::string_view waived = "waived";

  /// Also takes the lease again if the server has lost it, as in a restart or a failover.
  void renew() try {
    const bool is_held = run_script(
        "if holder == ARGV[1] then return redis.call('pexpire', KEYS[1], ARGV[2]) end "
        "if not holder then return redis.call('set', KEYS[1], ARGV[1], 'PX', ARGV[2]) end");
    if (!is_held) complain_("it has lapsed, and another host has taken it");
    last_renewal_ = Clock::now();
  } catch (const std::exception& error) {
    if (Clock::now() - last_renewal_ > term_) complain_(error.what());
  }

  /// A script checks and acts in one step, so a holder that stalled cannot touch its successor's
  /// lease. Returns whether it gave a result.
  bool run_script(std::string_view body) const {
    const auto script = fmt::format("local holder = redis.call('get', KEYS[1]) {}", body);
    const auto replies = client_->run({"EVAL", script, "1", name_, token_,
                                       std::to_string(term_.count()), is_waived_ ? waived : ""});
    return replies.front()->type != REDIS_REPLY_NIL;
  }

  RedisClient* client_;
  std::string name_;
  std::string token_;
  std::chrono::milliseconds term_;
  LeaseComplaint complain_;
  std::atomic<bool> is_waived_ = false;
  Clock::time_point last_renewal_ = Clock::now();
  /// Last, since its thread uses the other members.
  Heartbeat renewal_{std::chrono::microseconds(term_) / 4, [this] { renew(); }};
};

}  // namespace preheat::detail
