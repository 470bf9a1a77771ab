#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <random>
#include <string>

#include <preheat/detail/core/background_thread.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/store/store.hpp>

#include "redis_client.hpp"

namespace preheat::detail {

/// A Redis key that holds its holder's random token, and expires unless a thread here renews it.
class RedisLease final : public Lease {
 public:
  /// Told why a renewal failed, from the renewing thread.
  using Complain = std::function<void(std::string_view cause)>;

  /// Null while another holds it.
  static std::unique_ptr<Lease> try_take(RedisClient& client, const std::string& name,
                                         std::chrono::milliseconds term, Complain complain) {
    std::random_device random;
    const auto token = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
    RedisPipeline commands{"SET", name, token, "NX", "PX", std::to_string(term.count())};
    const RedisReply holder = client.run(commands.add({"GET", name})).back();
    if (text_in(*holder) == waived) return std::make_unique<Lease>();
    if (text_in(*holder) != token) return nullptr;
    return std::make_unique<RedisLease>(client, name, token, term, std::move(complain));
  }

  RedisLease(RedisClient& client, std::string name, std::string token,
             std::chrono::milliseconds term, Complain complain)
      : client_(&client),
        name_(std::move(name)),
        token_(std::move(token)),
        term_(term),
        complain_(std::move(complain)) {
    renewal_->thread = start_background_thread([this, ended = renewal_->end.get_future().share()] {
      while (ended.wait_for(std::chrono::microseconds(term_) / 4) == std::future_status::timeout) {
        renew();
      }
    });
  }

  ~RedisLease() override {
    if (generation_ != fork_generation()) {
      abandon(renewal_);
      return;
    }
    renewal_->end.set_value();
    renewal_->thread->join();
    try {
      if_still_held(is_waived_ ? "redis.call('set', KEYS[1], ARGV[3], 'PX', ARGV[2])"
                               : "redis.call('del', KEYS[1])");
    } catch (const std::exception& error) {
      log(LogLevel::debug, "a lease is left to lapse: {}", error.what());
    }
  }

  void waive() noexcept override { is_waived_ = true; }

 private:
  static constexpr std::string_view waived = "waived";

  struct Renewal {
    std::promise<void> end;
    std::unique_ptr<std::jthread> thread;
  };

  void renew() const try {
    if (!if_still_held("redis.call('pexpire', KEYS[1], ARGV[2])")) {
      complain_("it has lapsed, or the server has lost it");
    }
  } catch (const std::exception& error) {
    complain_(error.what());
  }

  /// A script checks and acts in one step, so a holder that stalled cannot touch its successor's.
  /// Returns whether it acted.
  bool if_still_held(std::string_view action) const {
    const auto script =
        fmt::format("if redis.call('get', KEYS[1]) == ARGV[1] then return {} end", action);
    const auto replies =
        client_->run({"EVAL", script, "1", name_, token_, std::to_string(term_.count()), waived});
    return replies.front()->type != REDIS_REPLY_NIL;
  }

  RedisClient* client_;
  std::string name_;
  std::string token_;
  std::chrono::milliseconds term_;
  Complain complain_;
  bool is_waived_ = false;
  std::uint64_t generation_ = fork_generation();
  std::unique_ptr<Renewal> renewal_ = std::make_unique<Renewal>();
};

}  // namespace preheat::detail
