#include "web_turn.hpp"

#include <thread>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/wait.hpp>

namespace preheat::detail {
namespace {

constexpr const char* web_turn_suffix = ".turn";
constexpr std::chrono::seconds web_turn_beat{3};
/// A turn that has not changed for this long is free.
constexpr std::chrono::seconds web_turn_silence{30};
/// The longest that a host may take from finding the turn free to having written its claim.
constexpr std::chrono::seconds web_turn_window{2};

}  // namespace

WebTurn::WebTurn(WebTransport& transport, const std::string& bundle, const Progress& progress)
    : transport_(transport), name_(bundle + web_turn_suffix) {
  constexpr std::chrono::minutes patience{30};
  const auto take = [&] {
    if (progress) progress(0, 1);
    return try_to_take();
  };
  if (!wait_until(patience, take, std::chrono::milliseconds(500))) {
    transport.server().fail(fmt::format("has had other updates for {} minutes", patience.count()));
  }
  heartbeat_.emplace(web_turn_beat, [this] { beat(); });
}

WebTurn::~WebTurn() {
  if (!heartbeat_->stop() || !is_still_ours() || is_left_to_lapse_) return;
  try {
    try {
      if (transport_.erase(name_)) return;
    } catch (const Error& error) {
      log(LogLevel::debug, "{}", error.what());
    }
    // Where this host may not delete, an empty turn is a free one too.
    transport_.write(name_, {});
  } catch (const std::exception& error) {
    log(LogLevel::debug, "the turn to update is left to lapse: {}", error.what());
  }
}

bool WebTurn::is_still_ours() const {
  return Clock::now() - last_beat_.load() < web_turn_silence * 2 / 3;
}

bool WebTurn::is_taken(WebTransport& transport, const std::string& bundle) {
  const auto found = transport.read_start(bundle + web_turn_suffix, 1);
  return found && !found->body.empty();
}

std::optional<std::string> WebTurn::look() {
  const auto found = transport_.read_start(name_, 256);
  return found ? std::optional<std::string>(found->body.view()) : std::nullopt;
}

bool WebTurn::try_to_take() {
  const auto began = Clock::now();
  const auto seen = look();
  if (std::exchange(last_seen_, seen) != seen) last_change_ = Clock::now();
  if (seen && !seen->empty() && began - last_change_ < web_turn_silence) return false;

  const std::string claim = random_name();
  const WebTransport::Creation creation =
      seen ? WebTransport::Creation{transport_.write(name_, Body(claim)), false}
           : transport_.create_once(name_, Body(claim));
  last_beat_ = began;
  if (creation.result != PutResult::stored || creation.is_final) {
    return creation.result == PutResult::stored;
  }
  // A slow claim may have overwritten that of a host which has already won.
  if (Clock::now() - began > web_turn_window) {
    if (++slow_tries_ < 3) return false;
    transport_.server().fail("is too slow to order updates without conditional writes");
  }
  std::this_thread::sleep_for(web_turn_window);
  return look() == claim;
}

void WebTurn::beat() noexcept try {
  const auto began = Clock::now();
  if (!is_still_ours()) return;
  transport_.write(name_, Body(random_name()));
  if (is_still_ours()) last_beat_ = began;
} catch (const std::exception& error) {
  log(LogLevel::debug, "{}", error.what());
}

}  // namespace preheat::detail
