#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server.hpp"
#include "url.hpp"

struct ssl_ctx_st;
struct ssl_st;
struct bio_st;

namespace preheat::detail {

/// Whom the TLS connections to one server believe, and how they prove who they are.
class TlsSettings {
 public:
  /// Takes the options `ca_file`, `cert_file` and `key_file`. Throws an `Error` if a file is unfit.
  explicit TlsSettings(Url& url);

  ssl_ctx_st* context() const noexcept { return context_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

/// The client's side of one TLS connection, which verifies the server's certificate and its name.
/// It touches no socket: the caller moves the bytes.
class TlsSession {
 public:
  TlsSession(const TlsSettings& settings, const Server& server, const std::string& host);

  /// Whether the handshake is done, so that `write` may be called.
  bool is_ready() const;
  void write(std::string_view plain);
  /// Takes bytes from the server, and hands `take` what they decrypt to.
  void receive(std::string_view encrypted, const std::function<void(std::string_view)>& take);
  /// The bytes that are to go to the server.
  std::string take_output();

 private:
  /// Throws unless the call that gave `result` only waits for more input.
  void check(int result) const;

  const Server* server_;
  std::shared_ptr<ssl_st> session_;
  bio_st* input_ = nullptr;
  bio_st* output_ = nullptr;
};

}  // namespace preheat::detail
