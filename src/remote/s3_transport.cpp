#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/progress.hpp>

#include "aws_credentials.hpp"
#include "s3_address.hpp"
#include "web_transport.hpp"

namespace preheat::detail {
namespace {

/// Google's storage heeds only its own conditions, and those only in a request that is signed in
/// its own dialect: one with no header of AWS's.
bool speaks_google(Url& url, const std::string& bucket) {
  const bool is_at_google = Url(bucket, "AWS_ENDPOINT_URL").host.ends_with(".googleapis.com");
  const std::string dialect = url.take("dialect").value_or(is_at_google ? "gcs" : "aws");
  if (dialect != "aws" && dialect != "gcs") url.refuse("has a dialect that is not aws or gcs");
  return dialect == "gcs";
}

class S3Transport final : public WebTransport {
 public:
  S3Transport(Url& url, std::chrono::milliseconds usual_timeout, const std::string& bucket)
      : WebTransport(url, usual_timeout,
                     bucket + percent_encode(url.path, "/") + (url.path.empty() ? "" : "/"),
                     aws_setting({"AWS_CA_BUNDLE"})),
        is_google_(speaks_google(url, bucket)),
        credentials_(credential_source(url, server().timeout)) {
    // The region goes into a header that libcurl writes.
    const auto region = aws_region().value_or(is_google_ ? "auto" : "us-east-1");
    if (!std::ranges::all_of(region, is_unreserved)) {
      throw Error(ErrorCode::invalid_argument, "AWS_REGION={} is not a region", quote(region));
    }
    scope_ = is_google_ ? "goog:goog:" + region + ":storage" : "aws:amz:" + region + ":s3";
  }

  PutResult put(const std::string& name, const Upload& upload) override {
    // Not every server heeds a condition on an upload in parts.
    constexpr std::uint64_t largest_single_put = std::uint64_t{5} << 30;
    const bool in_parts =
        upload.body.size() > (upload.expected ? largest_single_put : 2 * part_size);
    try {
      return in_parts ? put_in_parts(name, upload) : WebTransport::put(name, upload);
    } catch (const NotImplemented&) {
      if (!upload.expected) server().fail("answered HTTP 501");
      return put(name, {upload.body, std::nullopt, upload.progress});
    }
  }

  std::optional<std::string> version_of(const HttpResponse& response) const override {
    const std::string generation = response.header("x-goog-generation");
    if (!is_google_) return WebTransport::version_of(response);
    return generation.empty() ? std::nullopt : std::optional(generation);
  }

 private:
  /// S3 takes 10,000 parts, which at this size is more than the largest artifact.
  static constexpr std::uint64_t part_size = 16 << 20;

  /// The answer of a server that has no conditional writes, and says so.
  struct NotImplemented {};

  PutResult put_in_parts(const std::string& name, const Upload& upload) {
    // libcurl 7.88 signs a query as it stands: each parameter needs its `=`, and they must be
    // sorted.
    const HttpResponse created = send({.method = Method::post,
                                       .url = url_of(name) + "?uploads=",
                                       .headers = {"Content-Type: application/octet-stream"}});
    expect_success(created);
    const std::string id = percent_encode(xml_element(created.body.view(), "UploadId"));
    if (id.empty()) server().fail("began an upload in parts, and did not name it");
    const std::string upload_url = fmt::format("{}?uploadId={}", url_of(name), id);
    try {
      const auto tags = send_parts(name, id, upload);
      const PutResult result = tags ? complete(upload_url, *tags, upload) : PutResult::declined;
      if (result != PutResult::stored) abort(upload_url);
      return result;
    } catch (...) {
      abort(upload_url);
      throw;
    }
  }

  /// The list of parts for the last request; nothing if the server finds a part too large.
  std::optional<std::string> send_parts(const std::string& name, const std::string& id,
                                        const Upload& upload) {
    ProgressCounter counter(upload.progress, upload.body.size());
    std::vector<HttpRequest> requests;
    for (Body& part : upload.body.split(part_size)) {
      requests.push_back({.method = Method::put,
                          .url = fmt::format("{}?partNumber={}&uploadId={}", url_of(name),
                                             requests.size() + 1, id),
                          .body = std::move(part),
                          .on_sent = [&](std::uint64_t size) { counter.add(size); },
                          .survives_breaks = true});
    }
    std::string list;
    std::size_t number = 0;
    for (const HttpResponse& response : send_all(requests, transfer_lanes)) {
      if (result_of(response) != PutResult::stored) return std::nullopt;
      list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", ++number,
                          response.header("etag"));
    }
    return list;
  }

  PutResult complete(const std::string& upload_url, const std::string& parts,
                     const Upload& upload) {
    HttpRequest request{Method::post, upload_url, conditions_of(upload)};
    request.headers.emplace_back("Content-Type: application/xml");
    request.body =
        Body("<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">" + parts +
             "</CompleteMultipartUpload>");
    // S3's documents allow it minutes to join the parts.
    request.extra_time = std::chrono::minutes(5);
    const HttpResponse response = send(std::move(request));
    // S3 answers 200 at once, and tells of a later failure in the body.
    const std::string_view body = response.body.view();
    if (response.is_success() && body.find("CompleteMultipartUploadResult") == std::string::npos) {
      server().fail("could not join the parts of an upload:" + reason(response));
    }
    return result_of(response);
  }

  /// Parts that are left behind are billed until a lifecycle rule removes them.
  void abort(const std::string& upload_url) noexcept try {
    send({Method::remove, upload_url});
  } catch (const std::exception& error) {
    log(LogLevel::debug, "the parts of an upload stay: {}", error.what());
  }

  std::vector<std::string> conditions_of(const Upload& upload) const override {
    if (!is_google_ || !upload.expected) return WebTransport::conditions_of(upload);
    return {http_header("x-goog-if-generation-match",
                        upload.expected->empty() ? "0" : *upload.expected,
                        "the server's generation")};
  }

  PutResult result_of(const HttpResponse& uploaded) override {
    const std::string_view code = aws_error_code(uploaded);
    if (uploaded.status == 501) throw NotImplemented();
    if (code == "EntityTooLarge") return PutResult::declined;
    // These say that the object which a condition names was deleted, or is being replaced.
    if (code == "NoSuchKey" || code == "ConditionalRequestConflict")
      return PutResult::already_there;
    return WebTransport::result_of(uploaded);
  }

  void authorize(HttpRequest& request) override {
    const std::string_view prefix = is_google_ ? "x-goog" : "x-amz";
    const AwsKeys keys = credentials_.current();
    request.user = keys.id;
    request.password = keys.secret;
    request.signature_scope = scope_;
    request.headers.push_back(
        fmt::format("{}-content-sha256: {}", prefix, request.body.digest().hex()));
    if (!keys.token.empty()) {
      request.headers.push_back(fmt::format("{}-security-token: {}", prefix, keys.token));
    }
  }

  bool is_retryable(const HttpResponse& response) override {
    if (response.is_success()) return false;
    const std::string_view code = aws_error_code(response);
    if (code == "ExpiredToken") return credentials_.discard();
    return response.status == 500 || response.status == 503 || code == "RequestTimeout" ||
           code == "ConditionalRequestConflict";
  }

  bool says_absent(const HttpResponse& response) const override {
    return response.status == 404 &&
           (response.body.empty() || aws_error_code(response) == "NoSuchKey");
  }

  std::string reason(const HttpResponse& response) const override {
    const std::string_view code = aws_error_code(response);
    const bool is_elsewhere = response.status == 301 || code == "AuthorizationHeaderMalformed";
    return fmt::format("{}{}{}", code.empty() ? "" : " ", code,
                       is_elsewhere ? "; set AWS_REGION to the bucket's region" : "");
  }

  bool is_google_;
  std::string scope_;
  AwsCredentials credentials_;
};

}  // namespace

std::unique_ptr<WebTransport> open_s3(Url& url, std::chrono::milliseconds usual_timeout) {
  const auto endpoint = aws_setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  return std::make_unique<S3Transport>(url, usual_timeout,
                                       bucket_address(url, endpoint, aws_region()));
}

}  // namespace preheat::detail
