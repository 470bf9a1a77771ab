#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "http_message.hpp"
#include "pool.hpp"

namespace preheat::detail {

struct HttpClientOptions {
  /// In place of the system's certificate authorities.
  std::optional<std::string> ca_file{};
  /// Whether libcurl's proxy variables apply.
  bool uses_proxy = true;
  /// Adds the credentials to a request, just before it is sent.
  std::function<void(HttpRequest&)> authorize{};
};

/// Sends requests to one server, from any thread. It verifies certificates, and follows no
/// redirect, so that credentials go nowhere else.
class HttpClient {
 public:
  HttpClient(const Server& server, HttpClientOptions options);
  ~HttpClient();

  /// A response for each request, of whatever status. Up to `lanes` are in flight at once, each on
  /// its own connection. What a request's functions throw passes through.
  std::vector<HttpResponse> send(std::span<const HttpRequest* const> requests, std::size_t lanes);
  HttpResponse send(const HttpRequest& request);

 private:
  class Session;

  const Server* server_;
  HttpClientOptions options_;
  Pool<Session> pool_;
};

}  // namespace preheat::detail
