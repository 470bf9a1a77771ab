#include "http_client.hpp"

#include <algorithm>
#include <list>

#include "http_transfer.hpp"

namespace preheat::detail {

/// The connections that one thread at a time uses.
class HttpClient::Session {
 public:
  Session() {
    curl_.set_all(handle_, CURLMOPT_MAXCONNECTS, 32L);
    // Servers limit the rate of each connection, so ranges must not share one.
    curl_.set_all(handle_, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
  }
  ~Session() { curl_.curl_multi_cleanup(handle_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  CURLM* handle() const noexcept { return handle_; }

 private:
  const Libcurl& curl_ = Libcurl::get();
  CURLM* handle_ = allocated(curl_.curl_multi_init());
};

HttpClient::HttpClient(const Server& server, HttpClientOptions options)
    : server_(&server), options_(std::move(options)) {
  // A missing library is the setting's fault, to be told now and not as a miss.
  Libcurl::get();
}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::send(const HttpRequest& request) {
  const HttpRequest* const only = &request;
  return send({&only, 1}, 1).front();
}

std::vector<HttpResponse> HttpClient::send(std::span<const HttpRequest* const> requests,
                                           std::size_t lanes) {
  const Libcurl& curl = Libcurl::get();
  auto session = pool_.take();
  if (!session) session = std::make_unique<Session>();

  Deadline deadline(*server_);
  std::vector<HttpResponse> responses(requests.size());
  std::list<HttpTransfer> flying;
  for (std::size_t next = 0; next < requests.size() || !flying.empty();) {
    for (; next < requests.size() && flying.size() < lanes; ++next) {
      HttpRequest request = *requests[next];
      if (options_.authorize) options_.authorize(request);
      // The time that credentials take to come is not the server's.
      deadline.renew(request.extra_time);
      flying.emplace_back(HttpTransfer::Setting{*server_, options_, session->handle(), deadline},
                          std::move(request), responses[next]);
    }
    int count = 0;
    // This returns at once when there are new transfers to start.
    curl.curl_multi_poll(session->handle(), nullptr, 0, deadline.next_wait(), nullptr);
    curl.curl_multi_perform(session->handle(), &count);
    while (const CURLMsg* done = curl.curl_multi_info_read(session->handle(), &count)) {
      const auto transfer = std::ranges::find(flying, done->easy_handle, &HttpTransfer::handle);
      transfer->finish(done->data.result);
      flying.erase(transfer);
      deadline.renew();
    }
  }
  pool_.give_back(std::move(session));
  return responses;
}

}  // namespace preheat::detail
