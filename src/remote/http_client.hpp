#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/core/bytes.hpp>

#include "deadline.hpp"
#include "pool.hpp"

namespace preheat::detail {

struct HttpRequest {
  enum class Method { get, head, put, remove };

  Method method = Method::get;
  std::string url{};
  std::vector<std::string> headers{};
  Bytes body{};
};

struct HttpResponse {
  long status = 0;
  Bytes body{};
};

/// How a client proves who it is, and whom it believes.
struct HttpAccess {
  std::string user{};
  std::string password{};
  /// If set, `user` and `password` sign each request, as in `aws:amz:REGION:s3`.
  std::string signature_scope{};
  /// In place of the system's certificate authorities.
  std::optional<std::string> ca_file{};
};

/// `name: value`. Throws an `Error` that names `source` if the value could break out of its line.
std::string http_header(std::string_view name, std::string_view value, std::string_view source);

/// Sends requests to one server, from any thread. It verifies certificates, and follows no
/// redirect, so that credentials go nowhere else.
class HttpClient {
 public:
  HttpClient(const Server& server, HttpAccess access);
  ~HttpClient();

  /// A response for each request, of whatever status. Several are in flight at once.
  std::vector<HttpResponse> send(std::span<const HttpRequest> requests);

 private:
  class Session;
  class Transfer;

  const Server* server_;
  HttpAccess access_;
  Pool<Session> pool_;
};

}  // namespace preheat::detail
