#pragma once

#include <exception>
#include <memory>
#include <new>
#include <string>

#include "deadline.hpp"
#include "http_client.hpp"
#include "libcurl.hpp"

namespace preheat::detail {

template <class Handle>
Handle* allocated(Handle* handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

/// One request, in flight for as long as this object lives.
class HttpTransfer {
 public:
  /// What the transfers of one call share.
  struct Setting {
    const Server& server;
    const HttpClientOptions& options;
    CURLM* session;
    Deadline& deadline;
  };

  HttpTransfer(const Setting& setting, HttpRequest request, HttpResponse& response);
  ~HttpTransfer() { curl_.curl_multi_remove_handle(setting_.session, handle()); }
  HttpTransfer(const HttpTransfer&) = delete;
  HttpTransfer& operator=(const HttpTransfer&) = delete;

  CURL* handle() const noexcept { return handle_.get(); }

  /// Completes the response, or throws why there is none.
  void finish(CURLcode result);

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  void set_access();
  void set_method();
  void add_header(const std::string& header);
  long status() const noexcept;

  /// Returns false to cut the response off.
  bool take_body(std::string_view data);
  void take_header(std::string_view line);
  void note_progress(curl_off_t received, curl_off_t sent);

  /// Runs `step` for libcurl, which no exception may pass through. Returns false if it threw.
  template <class Step>
  bool guarded(Step step) noexcept;

  const Libcurl& curl_ = Libcurl::get();
  Setting setting_;
  HttpRequest request_;
  HttpResponse& response_;
  std::string small_upload_;
  Body::Reader upload_{request_.body};
  std::string body_;
  std::uint64_t body_size_ = 0;
  bool was_cut_off_ = false;
  curl_off_t received_ = 0;
  curl_off_t sent_ = 0;
  std::exception_ptr exception_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_.curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{allocated(curl_.curl_easy_init()),
                                                 curl_.curl_easy_cleanup};
};

}  // namespace preheat::detail
