#include "http_transfer.hpp"

#include <fcntl.h>

#include <algorithm>

namespace preheat::detail {
namespace {

constexpr std::uint64_t largest_small_body = 1 << 20;
constexpr long large_buffer_size = 256 << 10;

}  // namespace

template <class Value>
void HttpTransfer::set(CURLoption option, Value value) {
  if (const CURLcode result = curl_.set(handle(), option, value); result != CURLE_OK) {
    setting_.server.fail(fmt::format("cannot be asked: {}", curl_.curl_easy_strerror(result)));
  }
}

template <class Step>
bool HttpTransfer::guarded(Step step) noexcept try {
  step();
  return true;
} catch (...) {
  exception_ = std::current_exception();
  return false;
}

HttpTransfer::HttpTransfer(const Setting& setting, HttpRequest request, HttpResponse& response)
    : setting_(setting), request_(std::move(request)), response_(response) {
  set(CURLOPT_URL, request_.url.c_str());
  set(CURLOPT_USERAGENT, "preheat");
  set(CURLOPT_NOSIGNAL, 1L);
  const auto close_on_exec = [](void* /*unused*/, curl_socket_t socket, curlsocktype /*use*/) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
  };
  set(CURLOPT_SOCKOPTFUNCTION, +close_on_exec);

  const auto on_body = [](char* data, std::size_t /*one*/, std::size_t size, HttpTransfer* self) {
    const bool is_taken =
        self->guarded([&] { self->was_cut_off_ = !self->take_body({data, size}); });
    return is_taken && !self->was_cut_off_ ? size : 0;
  };
  const auto on_header = [](char* data, std::size_t /*one*/, std::size_t size, HttpTransfer* self) {
    return self->guarded([&] { self->take_header({data, size}); }) ? size : 0;
  };
  const auto on_progress = [](HttpTransfer* self, curl_off_t /*to_receive*/, curl_off_t received,
                              curl_off_t /*to_send*/, curl_off_t sent) {
    return self->guarded([&] { self->note_progress(received, sent); }) ? 0 : 1;
  };
  set(CURLOPT_WRITEFUNCTION, +on_body);
  set(CURLOPT_HEADERFUNCTION, +on_header);
  set(CURLOPT_XFERINFOFUNCTION, +on_progress);
  for (const CURLoption data : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA,
                                CURLOPT_READDATA, CURLOPT_SEEKDATA}) {
    set(data, this);
  }
  set(CURLOPT_NOPROGRESS, 0L);

  set_access();
  set_method();
  for (const std::string& header : request_.headers) add_header(header);
  if (const auto& range = request_.range) {
    add_header(fmt::format("Range: bytes={}-{}", range->offset, range->end() - 1));
    if (range->size > largest_small_body) set(CURLOPT_BUFFERSIZE, large_buffer_size);
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
  if (curl_.curl_multi_add_handle(setting_.session, handle()) != CURLM_OK) throw std::bad_alloc();
}

void HttpTransfer::finish(CURLcode result) {
  if (exception_) std::rethrow_exception(exception_);
  response_.status = status();
  response_.body = std::move(body_);
  // A server that refuses an upload may hang up in the middle of it.
  if (result == CURLE_OK || was_cut_off_ || response_.status >= 300) return;
  response_ = {.failure = fmt::format("failed: {}", curl_.curl_easy_strerror(result))};
  if (!request_.survives_breaks) setting_.server.fail(response_.failure);
}

void HttpTransfer::set_access() {
  if (!request_.user.empty() || !request_.password.empty()) {
    set(CURLOPT_USERNAME, request_.user.c_str());
    set(CURLOPT_PASSWORD, request_.password.c_str());
  }
  if (!request_.signature_scope.empty()) set(CURLOPT_AWS_SIGV4, request_.signature_scope.c_str());
  if (!setting_.options.uses_proxy) set(CURLOPT_PROXY, "");
  if (setting_.options.ca_file) {
    set(CURLOPT_CAINFO, setting_.options.ca_file->c_str());
    curl_.set(handle(), CURLOPT_CAPATH, nullptr);
  }
}

void HttpTransfer::set_method() {
  using Method = HttpRequest::Method;
  if (request_.method == Method::head) set(CURLOPT_NOBODY, 1L);
  if (request_.method == Method::remove) set(CURLOPT_CUSTOMREQUEST, "DELETE");
  if (request_.method != Method::put && request_.method != Method::post) return;

  // A server that never says "100 Continue" must not use up the whole timeout.
  set(CURLOPT_EXPECT_100_TIMEOUT_MS, std::min<long>(setting_.server.timeout.count() / 4, 1000));
  const auto size = static_cast<curl_off_t>(request_.body.size());
  if (request_.method == Method::put) {
    set(CURLOPT_CUSTOMREQUEST, "PUT");
    add_header("Content-Type: application/octet-stream");
  }
  // These go out with their headers, where a streamed body waits for the server's "100 Continue".
  if (request_.method == Method::post || request_.body.size() <= largest_small_body) {
    small_upload_ = request_.body.joined();
    set(CURLOPT_POSTFIELDSIZE_LARGE, size);
    set(CURLOPT_POSTFIELDS, small_upload_.data());
    return;
  }
  const auto read = [](char* out, std::size_t /*one*/, std::size_t most, HttpTransfer* self) {
    return self->upload_.next(most).copy(out, most);
  };
  // libcurl starts over when it finds that a connection it reused is closed.
  const auto seek = [](HttpTransfer* self, curl_off_t offset, int /*origin*/) {
    self->upload_.rewind();
    return offset == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
  };
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_INFILESIZE_LARGE, size);
  set(CURLOPT_UPLOAD_BUFFERSIZE, large_buffer_size);
  set(CURLOPT_READFUNCTION, +read);
  set(CURLOPT_SEEKFUNCTION, +seek);
}

void HttpTransfer::add_header(const std::string& header) {
  curl_slist* list = allocated(curl_.curl_slist_append(headers_.get(), header.c_str()));
  if (!headers_) headers_.reset(list);
}

long HttpTransfer::status() const noexcept {
  long code = 0;
  curl_.info(handle(), CURLINFO_RESPONSE_CODE, &code);
  return code;
}

bool HttpTransfer::take_body(std::string_view data) {
  // What is not a resource is an error page, a note of success or a set of credentials.
  constexpr ValueRange start_of_a_page{0, 64 << 10};
  const bool is_resource = status() < 300 && request_.range;
  const ValueRange wanted = is_resource ? *request_.range : start_of_a_page;
  // A server that ignores the range answers 200, and sends the resource from its start.
  const std::uint64_t at = (status() == 206 ? wanted.offset : 0) + body_size_;
  body_size_ += data.size();

  const std::uint64_t from = std::max(at, wanted.offset);
  const std::uint64_t to = std::min(at + data.size(), wanted.end());
  if (from < to && is_resource && request_.sink) {
    request_.sink(from, data.substr(from - at, to - from));
  } else if (from < to) {
    body_ += data.substr(from - at, to - from);
  }
  return at + data.size() <= wanted.end();
}

void HttpTransfer::take_header(std::string_view line) {
  constexpr std::size_t most_headers = 200;
  if (line.starts_with("HTTP/")) response_.headers.clear();
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos || response_.headers.size() == most_headers) return;
  response_.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
}

void HttpTransfer::note_progress(curl_off_t received, curl_off_t sent) {
  const auto advance = [](curl_off_t& total, curl_off_t now) -> std::uint64_t {
    return now > total ? now - std::exchange(total, now) : 0;
  };
  const std::uint64_t newly_sent = advance(sent_, sent);
  setting_.deadline.moved(advance(received_, received) + newly_sent);
  setting_.server.upload_activity += newly_sent;
  if (request_.on_sent) request_.on_sent(newly_sent);
}

}  // namespace preheat::detail
