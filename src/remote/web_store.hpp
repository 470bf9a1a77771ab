#pragma once

#include <thread>

#include "http_client.hpp"
#include "server_store.hpp"

namespace preheat::detail {

/// What S3 and a plain HTTP server share: each value is a resource in one folder.
class WebStore : public ServerStore {
 protected:
  using Method = HttpRequest::Method;

  /// `folder` ends in a slash.
  WebStore(Url& url, std::string folder, HttpAccess access)
      : ServerStore(url, std::uint64_t{5} << 30),
        folder_(std::move(folder)),
        client_(server(), std::move(access)) {}

  const std::string& folder() const noexcept { return folder_; }

  HttpResponse send(HttpRequest request) { return send_all({std::move(request)}).front(); }

  HttpResponse upload(const std::string& name, const Bytes& value, Condition condition) {
    HttpRequest request{Method::put, folder_ + name, {}, value};
    if (condition == Condition::if_absent) request.headers.emplace_back("If-None-Match: *");
    return send(std::move(request));
  }

  PutResult result_of(const HttpResponse& uploaded) const {
    if (uploaded.status == 412) return PutResult::already_there;
    if (uploaded.status == 413) return PutResult::declined;
    expect_success(uploaded);
    return PutResult::stored;
  }

  /// Of an error page, only the status and its `reason` are shown: it may repeat credentials.
  void expect_success(const HttpResponse& response) const {
    if (response.status / 100 == 2) return;
    const bool refused = response.status == 401 || response.status == 403;
    server().fail(fmt::format("answered HTTP {}{}{}", response.status, reason(response),
                              refused ? "; check the credentials and their rights" : ""));
  }

  bool exists(const std::string& name) final {
    return is_found(send({Method::head, folder_ + name}));
  }

 private:
  /// Adds the headers that every request needs.
  virtual void authorize(HttpRequest& request) const = 0;
  /// Whether the protocol's documents say to send the request again.
  virtual bool is_retryable(const HttpResponse& response) const = 0;
  virtual bool says_absent(const HttpResponse& response) const = 0;
  virtual std::string reason(const HttpResponse& /*response*/) const { return ""; }

  std::vector<std::optional<Bytes>> read(const std::vector<std::string>& names) final {
    std::vector<HttpRequest> requests;
    requests.reserve(names.size());
    for (const std::string& name : names) requests.push_back({Method::get, folder_ + name});
    std::vector<std::optional<Bytes>> values;
    for (const HttpResponse& response : send_all(std::move(requests))) {
      values.push_back(is_found(response) ? std::optional(response.body) : std::nullopt);
    }
    return values;
  }

  // S3 reports success whether or not there was anything to delete.
  bool erase(const std::string& name) final {
    return exists(name) && is_found(send({Method::remove, folder_ + name}));
  }

  bool is_found(const HttpResponse& response) const {
    if (says_absent(response)) return false;
    expect_success(response);
    return true;
  }

  std::vector<HttpResponse> send_all(std::vector<HttpRequest> requests) {
    for (HttpRequest& request : requests) authorize(request);
    auto responses = client_.send(requests);
    for (const int pause : {25, 100}) {
      std::vector<HttpRequest> again;
      std::vector<HttpResponse*> places;
      for (std::size_t i = 0; i < requests.size(); ++i) {
        if (!is_retryable(responses[i])) continue;
        again.push_back(requests[i]);
        places.push_back(&responses[i]);
      }
      if (again.empty()) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(pause));
      auto place = places.begin();
      for (HttpResponse& response : client_.send(again)) **place++ = std::move(response);
    }
    return responses;
  }

  std::string folder_;
  HttpClient client_;
};

}  // namespace preheat::detail
