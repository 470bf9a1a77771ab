#include <preheat/core/config.hpp>
#include <preheat/detail/core/environment.hpp>

#include "s3_address.hpp"
#include "stores.hpp"
#include "web_store.hpp"

namespace preheat::detail {
namespace {

/// The value of the first of these variables that is set.
std::optional<std::string> first_set(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value(trim(environment(name).value_or("")));
    if (!value.empty()) return value;
  }
  return std::nullopt;
}

std::optional<std::string> aws_region() { return first_set({"AWS_REGION", "AWS_DEFAULT_REGION"}); }

HttpAccess aws_access(const Url& url) {
  const auto id = first_set({"AWS_ACCESS_KEY_ID"});
  const auto secret = first_set({"AWS_SECRET_ACCESS_KEY"});
  if (!id || !secret) url.refuse("needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  // The key's ID and the region go into a header that libcurl writes.
  http_header("Authorization", *id, "AWS_ACCESS_KEY_ID");
  const auto region = aws_region().value_or("us-east-1");
  if (!std::ranges::all_of(region, is_unreserved)) {
    throw Error(ErrorCode::invalid_argument, "AWS_REGION={} is not a region", quote(region));
  }
  return {*id, *secret, fmt::format("aws:amz:{}:s3", region), first_set({"AWS_CA_BUNDLE"})};
}

/// The text of a response's first element of this name; empty if it has none.
std::string_view element(const HttpResponse& response, std::string_view name) {
  std::string_view xml = response.body.view();
  const std::size_t start = xml.find(fmt::format("<{}>", name));
  if (start == std::string_view::npos) return {};
  xml.remove_prefix(start + name.size() + 2);
  return xml.substr(0, xml.find('<'));
}

/// S3's name for the error, as in `NoSuchKey`. The answer to a HEAD has none.
std::string_view error_code(const HttpResponse& response) {
  const std::string_view code = response.status < 300 ? "" : element(response, "Code");
  return code.size() <= 64 && std::ranges::all_of(code, is_unreserved) ? code : "";
}

class S3Store final : public WebStore {
 public:
  S3Store(Url& url, const std::string& bucket, const std::string& prefix)
      : WebStore(url, bucket + percent_encode(prefix, "/"), aws_access(url)),
        bucket_(bucket),
        prefix_(prefix) {
    if (const auto token = first_set({"AWS_SESSION_TOKEN"})) {
      session_ = http_header("x-amz-security-token", *token, "AWS_SESSION_TOKEN");
    }
  }

 private:
  PutResult write(const std::string& name, const Bytes& value, Condition condition) override {
    const HttpResponse response = upload(name, value, condition);
    if (error_code(response) == "EntityTooLarge") return PutResult::declined;
    // Some servers that speak S3 have no conditional writes.
    if (response.status == 501 && condition == Condition::if_absent) {
      return exists(name) ? PutResult::already_there : write(name, value, Condition::always);
    }
    return result_of(response);
  }

  std::string index(const std::string& prefix) override {
    std::string pages;
    std::string resume;
    do {
      // libcurl 7.88 signs the query as it stands, so its parameters must be in order.
      const auto page = send({Method::get, fmt::format("{}?{}list-type=2&prefix={}", bucket_,
                                                       resume, percent_encode(prefix_ + prefix))});
      expect_success(page);
      pages += page.body.view();
      const std::string_view token = element(page, "NextContinuationToken");
      resume = token.empty() ? "" : fmt::format("continuation-token={}&", percent_encode(token));
    } while (!resume.empty());
    return pages;
  }

  void authorize(HttpRequest& request) const override {
    request.headers.push_back("x-amz-content-sha256: " + sha256(request.body.view()).hex());
    if (session_) request.headers.push_back(*session_);
  }

  bool is_retryable(const HttpResponse& response) const override {
    const std::string_view code = error_code(response);
    return response.status == 500 || response.status == 503 || code == "RequestTimeout" ||
           code == "ConditionalRequestConflict";
  }

  bool says_absent(const HttpResponse& response) const override {
    return response.status == 404 && (response.body.empty() || error_code(response) == "NoSuchKey");
  }

  std::string reason(const HttpResponse& response) const override {
    const std::string_view code = error_code(response);
    const bool is_elsewhere = response.status == 301 || code == "AuthorizationHeaderMalformed";
    return fmt::format("{}{}{}", code.empty() ? "" : " ", code,
                       is_elsewhere ? "; set AWS_REGION to the bucket's region" : "");
  }

  std::string bucket_;
  std::string prefix_;
  std::optional<std::string> session_;
};

}  // namespace

std::shared_ptr<Store> open_s3(Url& url) {
  const std::string bucket =
      bucket_address(url, first_set({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}), aws_region());
  return std::make_shared<S3Store>(url, bucket, url.path.empty() ? "" : url.path + '/');
}

}  // namespace preheat::detail
