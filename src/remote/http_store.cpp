#include "stores.hpp"
#include "web_store.hpp"

namespace preheat::detail {
namespace {

/// Any server that answers GET and PUT.
class HttpStore final : public WebStore {
 public:
  explicit HttpStore(Url& url)
      : WebStore(url, url.folder(),
                 {.user = url.user, .password = url.password, .ca_file = url.take("ca_file")}) {
    if (const auto token = url.take("token")) {
      if (token->empty()) url.refuse("has an empty token");
      authorization_ = http_header("Authorization", "Bearer " + *token, "the remote's token");
    }
  }

 private:
  PutResult write(const std::string& name, const Bytes& value, Condition condition) override {
    // Many servers, nginx among them, ignore the condition. Looking first settles all but a race.
    if (condition == Condition::if_absent && exists(name)) return PutResult::already_there;
    return result_of(upload(name, value, condition));
  }

  /// The folder's index page, in whatever form.
  std::string index(const std::string& /*prefix*/) override {
    const HttpResponse page = send({Method::get, folder()});
    if (says_absent(page)) return "";
    expect_success(page);
    return std::string(page.body.view());
  }

  void authorize(HttpRequest& request) const override {
    if (authorization_) request.headers.push_back(*authorization_);
  }

  // RFC 9110 invites a prompt repeat only after "408 Request Timeout".
  bool is_retryable(const HttpResponse& response) const override { return response.status == 408; }

  bool says_absent(const HttpResponse& response) const override {
    return response.status == 404 || response.status == 410;
  }

  std::optional<std::string> authorization_;
};

}  // namespace

std::shared_ptr<Store> open_http(Url& url) { return std::make_shared<HttpStore>(url); }

}  // namespace preheat::detail
