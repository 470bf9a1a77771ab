#include "web_transport.hpp"

namespace preheat::detail {
namespace {

/// Any server that answers GET and PUT.
class HttpTransport final : public WebTransport {
 public:
  HttpTransport(Url& url, std::chrono::milliseconds usual_timeout)
      : WebTransport(url, usual_timeout, url.folder(), url.take("ca_file")),
        user_(url.user),
        password_(url.password) {
    if (const auto token = url.take("token")) {
      if (token->empty()) url.refuse("has an empty token");
      authorization_ = http_header("Authorization", "Bearer " + *token, "the remote's token");
    }
    const std::string layout = url.take("layout").value_or("flat");
    if (layout != "flat" && layout != "bazel") url.refuse("has a layout that is not flat or bazel");
    is_bazel_ = layout == "bazel";
  }

  /// Bazel's protocol has no DELETE.
  bool erase(const std::string& name) override { return !is_bazel_ && WebTransport::erase(name); }

 private:
  /// Of Bazel's two caches, only the action cache takes a name that is not the value's own hash.
  std::string url_of(const std::string& name) const override {
    return WebTransport::url_of(is_bazel_ ? "ac/" + sha256(name).hex() : name);
  }

  void authorize(HttpRequest& request) override {
    request.user = user_;
    request.password = password_;
    if (authorization_) request.headers.push_back(*authorization_);
  }

  // RFC 9110 invites a prompt repeat only after "408 Request Timeout".
  bool is_retryable(const HttpResponse& response) override { return response.status == 408; }

  bool says_absent(const HttpResponse& response) const override {
    return response.status == 404 || response.status == 410;
  }

  std::string reason(const HttpResponse& response) const override {
    const bool may_be_validation = is_bazel_ && response.status == 400;
    return may_be_validation ? "; start bazel-remote with --disable_http_ac_validation" : "";
  }

  std::string user_;
  std::string password_;
  std::optional<std::string> authorization_;
  bool is_bazel_ = false;
};

}  // namespace

std::unique_ptr<WebTransport> open_http(Url& url, std::chrono::milliseconds usual_timeout) {
  return std::make_unique<HttpTransport>(url, usual_timeout);
}

}  // namespace preheat::detail
