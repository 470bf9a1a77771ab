#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <preheat/core/progress.hpp>

#include "http_client.hpp"
#include "transport.hpp"

namespace preheat::detail {

/// What S3 and a plain HTTP server share: each value is a resource in one folder.
class WebTransport : public Transport {
 public:
  struct Upload {
    Body body{};
    /// The `version_of` what it may replace: empty for no resource, and nothing for any.
    std::optional<std::string> expected{};
    Progress progress{};
  };

  /// What `create_once` found out.
  struct Creation {
    PutResult result = PutResult::stored;
    /// False if the server ignored the condition, so that another writer may yet replace the value.
    bool is_final = true;
  };

  std::string address() const final { return folder_; }
  std::vector<std::optional<ValueStart>> read_starts(std::span<const std::string> names) final;
  void read(const std::string& name, std::span<const ValueRange> ranges,
            const ByteSink& sink) final;
  PutResult write(const std::string& name, const Body& value) final { return put(name, {value}); }
  PutResult create(const std::string& name, const Body& value) final;
  bool exists(const std::string& name) final;
  bool erase(const std::string& name) override;

  /// Gives `already_there` if the server finds another version than the expected one.
  virtual PutResult put(const std::string& name, const Upload& upload);

  /// Writes on the condition that there is no value, and finds out whether the server heeds that.
  Creation create_once(const std::string& name, const Body& value);

  /// The origin's response to a request for the first `size` bytes; nothing if it has no such
  /// resource.
  std::optional<HttpResponse> read_start(const std::string& name, std::uint64_t size,
                                         std::vector<std::string> headers = {});

  /// Names the version of a resource for a conditional write; nothing if the response does not.
  virtual std::optional<std::string> version_of(const HttpResponse& response) const;

  /// Adds a query to each request, for a URL that carries its own signature.
  void set_query(std::string query) { query_ = std::move(query); }

 protected:
  using Method = HttpRequest::Method;
  /// How many connections move one large value.
  static constexpr std::size_t transfer_lanes = 8;

  /// `folder` ends in a slash.
  WebTransport(Url& url, std::chrono::milliseconds usual_timeout, std::string folder,
               std::optional<std::string> ca_file);

  virtual std::string url_of(const std::string& name) const { return folder_ + name + query_; }

  /// Repeats the requests whose responses invite that.
  std::vector<HttpResponse> send_all(const std::vector<HttpRequest>& requests, std::size_t lanes);
  HttpResponse send(HttpRequest request) { return send_all({std::move(request)}, 1).front(); }

  /// Of an error page, only the status and its `reason` are shown: it may repeat credentials.
  void expect_success(const HttpResponse& response) const;

  virtual std::vector<std::string> conditions_of(const Upload& upload) const;
  virtual PutResult result_of(const HttpResponse& uploaded);

 private:
  enum class Conditions { unknown, heeded, ignored };

  virtual void authorize(HttpRequest& request) = 0;
  /// Whether the protocol's own documents say to send the request again.
  virtual bool is_retryable(const HttpResponse& response) = 0;
  virtual bool says_absent(const HttpResponse& response) const = 0;
  virtual std::string reason(const HttpResponse& /*response*/) const { return ""; }

  /// Nothing if the request is not to be repeated.
  std::optional<std::chrono::milliseconds> pause_after(const HttpResponse& response, int repeats);
  bool is_found(const HttpResponse& response) const;
  /// As `is_found`, for a request with a range. Leaves no error page in the body.
  bool has_start(HttpResponse& response);

  std::string folder_;
  std::string query_;
  HttpClient client_;
  std::atomic<bool> serves_ranges_ = true;
  std::atomic<Conditions> conditions_ = Conditions::unknown;
};

/// `url.path` is the folder. Each takes the options that it knows from the URL.
std::unique_ptr<WebTransport> open_http(Url& url, std::chrono::milliseconds usual_timeout);
std::unique_ptr<WebTransport> open_s3(Url& url, std::chrono::milliseconds usual_timeout);

}  // namespace preheat::detail
