#include "http_client.hpp"

#include <fcntl.h>

#include <algorithm>
#include <list>
#include <new>

#include "libcurl.hpp"

namespace preheat::detail {
namespace {

constexpr long most_in_flight = 32;

template <class Handle>
Handle* allocated(Handle* handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

}  // namespace

std::string http_header(std::string_view name, std::string_view value, std::string_view source) {
  if (value.empty() || !std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; })) {
    throw Error(ErrorCode::invalid_argument, "{} must be one line of printable ASCII", source);
  }
  return fmt::format("{}: {}", name, value);
}

/// The connections that one thread at a time uses.
class HttpClient::Session {
 public:
  Session() { curl_.set_all(handle_, CURLMOPT_MAXCONNECTS, most_in_flight); }
  ~Session() { curl_.curl_multi_cleanup(handle_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  CURLM* handle() const noexcept { return handle_; }

 private:
  const Libcurl& curl_ = Libcurl::get();
  CURLM* handle_ = allocated(curl_.curl_multi_init());
};

/// One request, in flight for as long as this object lives.
class HttpClient::Transfer {
 public:
  Transfer(const HttpClient& client, const Session& session, const HttpRequest& request,
           HttpResponse& response, Deadline& deadline)
      : server_(client.server_), session_(&session), response_(&response), deadline_(&deadline) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, "preheat");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SOCKOPTFUNCTION, &close_on_exec);
    set(CURLOPT_WRITEFUNCTION, &receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &note_progress);
    set(CURLOPT_XFERINFODATA, this);
    set_access(client.access_);
    set_method(request);
    for (const std::string& header : request.headers) add_header(header.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    if (curl_.curl_multi_add_handle(session.handle(), handle()) != CURLM_OK) throw std::bad_alloc();
  }
  ~Transfer() { curl_.curl_multi_remove_handle(session_->handle(), handle()); }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURL* handle() const noexcept { return handle_.get(); }

  void finish(CURLcode result) {
    response_->status = status();
    response_->body = std::move(body_);
    // A long error page is cut off, and a server that refuses an upload may hang up amid it.
    if (result == CURLE_OK || response_->status >= 300) return;
    if (result == CURLE_WRITE_ERROR)
      server_->fail("sent more than max_size, or than fits in memory");
    server_->fail(fmt::format("failed: {}", curl_.curl_easy_strerror(result)));
  }

 private:
  long status() const noexcept {
    long code = 0;
    curl_.info(handle(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode result = curl_.set(handle(), option, value); result != CURLE_OK) {
      server_->fail(fmt::format("cannot be asked: {}", curl_.curl_easy_strerror(result)));
    }
  }

  void set_access(const HttpAccess& access) {
    if (!access.user.empty() || !access.password.empty()) {
      set(CURLOPT_USERNAME, access.user.c_str());
      set(CURLOPT_PASSWORD, access.password.c_str());
    }
    if (!access.signature_scope.empty()) set(CURLOPT_AWS_SIGV4, access.signature_scope.c_str());
    if (access.ca_file) {
      set(CURLOPT_CAINFO, access.ca_file->c_str());
      curl_.set(handle(), CURLOPT_CAPATH, nullptr);
    }
  }

  void set_method(const HttpRequest& request) {
    if (request.method == HttpRequest::Method::head) set(CURLOPT_NOBODY, 1L);
    if (request.method == HttpRequest::Method::remove) set(CURLOPT_CUSTOMREQUEST, "DELETE");
    if (request.method != HttpRequest::Method::put) return;
    set(CURLOPT_CUSTOMREQUEST, "PUT");
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
    // A server that never says "100 Continue" must not use up the whole timeout.
    set(CURLOPT_EXPECT_100_TIMEOUT_MS, static_cast<long>(server_->timeout.count() / 4));
    add_header("Content-Type: application/octet-stream");
  }

  void add_header(const char* header) {
    curl_slist* list = allocated(curl_.curl_slist_append(headers_.get(), header));
    if (!headers_) headers_.reset(list);
  }

  static int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
  }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size,
                             Transfer* self) noexcept {
    constexpr std::uint64_t longest_error_page = 64 << 10;
    const auto most = self->status() < 300 ? self->server_->max_value_size : longest_error_page;
    if (self->body_.size() + size > most) return 0;
    try {
      self->body_.append(data, size);
    } catch (const std::bad_alloc&) {
      return 0;
    }
    return size;
  }

  static int note_progress(Transfer* self, curl_off_t /*to_receive*/, curl_off_t received,
                           curl_off_t /*to_send*/, curl_off_t sent) noexcept {
    const curl_off_t moved = std::max(received + sent, self->moved_);
    self->deadline_->moved(moved - std::exchange(self->moved_, moved));
    return 0;
  }

  const Libcurl& curl_ = Libcurl::get();
  const Server* server_;
  const Session* session_;
  HttpResponse* response_;
  Deadline* deadline_;
  std::string body_;
  curl_off_t moved_ = 0;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_.curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{allocated(curl_.curl_easy_init()),
                                                 curl_.curl_easy_cleanup};
};

HttpClient::HttpClient(const Server& server, HttpAccess access)
    : server_(&server), access_(std::move(access)) {
  // A missing library is the setting's fault, to be told now and not as a miss.
  Libcurl::get();
}

HttpClient::~HttpClient() = default;

std::vector<HttpResponse> HttpClient::send(std::span<const HttpRequest> requests) {
  const Libcurl& curl = Libcurl::get();
  auto session = pool_.take();
  if (!session) session = std::make_unique<Session>();

  Deadline deadline(*server_, requests.size());
  std::vector<HttpResponse> responses(requests.size());
  std::list<Transfer> flying;
  for (std::size_t next = 0; next < requests.size() || !flying.empty();) {
    for (; next < requests.size() && std::ssize(flying) < most_in_flight; ++next) {
      flying.emplace_back(*this, *session, requests[next], responses[next], deadline);
    }
    int count = 0;
    // This returns at once when there are new transfers to start.
    curl.curl_multi_poll(session->handle(), nullptr, 0, deadline.next_wait(), nullptr);
    curl.curl_multi_perform(session->handle(), &count);
    while (const CURLMsg* done = curl.curl_multi_info_read(session->handle(), &count)) {
      const auto transfer = std::ranges::find(flying, done->easy_handle, &Transfer::handle);
      transfer->finish(done->data.result);
      flying.erase(transfer);
      deadline.renew();
    }
  }
  pool_.give_back(std::move(session));
  return responses;
}

}  // namespace preheat::detail
