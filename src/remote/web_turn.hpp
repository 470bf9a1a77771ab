#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>

#include "heartbeat.hpp"
#include "web_transport.hpp"

namespace preheat::detail {

/// The right to update one bundle on a server, held for as long as this object lives.
///
/// It is a small resource beside the bundle, which its holder keeps changing. Where the server
/// ignores conditional writes, it is taken by Fischer's protocol: look, write, wait for all who
/// looked at the same time, and look again.
class WebTurn {
 public:
  /// Waits for the turn. `progress` is told of no progress meanwhile, and may throw to end the
  /// wait.
  WebTurn(WebTransport& transport, const std::string& bundle, const Progress& progress);
  ~WebTurn();
  WebTurn(const WebTurn&) = delete;
  WebTurn& operator=(const WebTurn&) = delete;

  /// False if the server has missed its beats for so long that a waiter may have taken over.
  bool is_still_ours() const;

  /// Keeps others out after this object's end too, until they find the turn silent.
  void let_lapse() noexcept { is_left_to_lapse_ = true; }

  static bool is_taken(WebTransport& transport, const std::string& bundle);

 private:
  using Clock = std::chrono::steady_clock;

  /// Nothing if there is no such resource.
  std::optional<std::string> look();
  bool try_to_take();
  void beat() noexcept;

  WebTransport& transport_;
  std::string name_;
  std::optional<std::string> last_seen_;
  Clock::time_point last_change_ = Clock::now();
  int slow_tries_ = 0;
  bool is_left_to_lapse_ = false;
  std::atomic<Clock::time_point> last_beat_{};
  std::optional<Heartbeat> heartbeat_;
};

}  // namespace preheat::detail
