#include "web_transport.hpp"

#include <random>
#include <thread>

#include <preheat/detail/core/progress.hpp>

namespace preheat::detail {
namespace {

constexpr std::uint64_t web_start_size = 1 << 20;

}  // namespace

WebTransport::WebTransport(Url& url, std::chrono::milliseconds usual_timeout, std::string folder,
                           std::optional<std::string> ca_file)
    // The largest content, with room for its head and metadata.
    : Transport(url, usual_timeout, limits::artifact_size + (1 << 30)),
      folder_(std::move(folder)),
      client_(server(), {.ca_file = std::move(ca_file),
                         .authorize = [this](HttpRequest& request) { authorize(request); }}) {}

std::vector<std::optional<ValueStart>> WebTransport::read_starts(
    std::span<const std::string> names) {
  constexpr std::size_t most_in_flight = 32;
  std::vector<HttpRequest> requests;
  requests.reserve(names.size());
  for (const std::string& name : names) {
    requests.push_back({.url = url_of(name), .range = ValueRange{0, web_start_size}});
  }
  std::vector<std::optional<ValueStart>> starts;
  for (HttpResponse& response : send_all(requests, most_in_flight)) {
    auto& start = starts.emplace_back();
    if (has_start(response)) start = {response.body, response.body.size() < web_start_size};
  }
  return starts;
}

std::optional<HttpResponse> WebTransport::read_start(const std::string& name, std::uint64_t size,
                                                     std::vector<std::string> headers) {
  // An update that started from a proxy's old copy would drop the updates since.
  headers.emplace_back("Cache-Control: no-cache");
  HttpResponse response =
      send({.url = url_of(name), .headers = std::move(headers), .range = ValueRange{0, size}});
  if (response.status == 304 || has_start(response)) return response;
  return std::nullopt;
}

void WebTransport::read(const std::string& name, std::span<const ValueRange> ranges,
                        const ByteSink& sink) {
  const ValueRange whole{ranges.front().offset, ranges.back().end() - ranges.front().offset};
  std::vector<HttpRequest> requests;
  for (const ValueRange& range : serves_ranges_ ? ranges : std::span(&whole, 1)) {
    requests.push_back(
        {.url = url_of(name), .range = range, .sink = sink, .survives_breaks = true});
  }
  for (const HttpResponse& response : send_all(requests, transfer_lanes)) {
    // A value that has gone or shrunk in the meantime is for the caller to notice.
    if (response.status != 416) is_found(response);
  }
}

PutResult WebTransport::put(const std::string& name, const Upload& upload) {
  ProgressCounter counter(upload.progress, upload.body.size());
  return result_of(send({.method = Method::put,
                         .url = url_of(name),
                         .headers = conditions_of(upload),
                         .body = upload.body,
                         .on_sent = [&](std::uint64_t size) { counter.add(size); }}));
}

WebTransport::Creation WebTransport::create_once(const std::string& name, const Body& value) {
  const auto attempt = [&](bool is_conditional) {
    return put(name, {value, is_conditional ? std::optional<std::string>("") : std::nullopt});
  };
  const PutResult result = attempt(conditions_ != Conditions::ignored);
  if (result != PutResult::stored) return {result};
  // A server that heeds the condition refuses the same write a second time.
  if (conditions_ == Conditions::unknown) {
    conditions_ = attempt(true) == PutResult::stored ? Conditions::ignored : Conditions::heeded;
  }
  return {result, conditions_ == Conditions::heeded};
}

PutResult WebTransport::create(const std::string& name, const Body& value) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const auto began = Clock::now();
  if (conditions_ != Conditions::heeded && exists(name)) return PutResult::already_there;
  const Creation creation = create_once(name, value);
  if (creation.is_final) return creation.result;

  // Others who found no value are writing theirs now. The last write stays, and all adopt it.
  std::this_thread::sleep_for(std::clamp<Clock::duration>(8 * (Clock::now() - began), 250ms, 2s));
  const auto last = read_starts({&name, 1}).front();
  const bool is_ours = last && last->bytes.view() == value.split(web_start_size).front().joined();
  return is_ours ? PutResult::stored : PutResult::already_there;
}

bool WebTransport::exists(const std::string& name) {
  return is_found(send({Method::head, url_of(name)}));
}

// S3 reports success whether or not there was anything to delete.
bool WebTransport::erase(const std::string& name) {
  return exists(name) && is_found(send({Method::remove, url_of(name)}));
}

std::optional<std::string> WebTransport::version_of(const HttpResponse& response) const {
  // RFC 9110 lets no weak tag match in If-Match.
  const std::string tag = response.header("etag");
  return tag.empty() || tag.starts_with("W/") ? std::nullopt : std::optional(tag);
}

std::vector<std::string> WebTransport::conditions_of(const Upload& upload) const {
  if (!upload.expected) return {};
  if (upload.expected->empty()) return {"If-None-Match: *"};
  return {http_header("If-Match", *upload.expected, "the server's ETag")};
}

PutResult WebTransport::result_of(const HttpResponse& uploaded) {
  if (uploaded.status == 412) return PutResult::already_there;
  if (uploaded.status == 413) return PutResult::declined;
  expect_success(uploaded);
  return PutResult::stored;
}

void WebTransport::expect_success(const HttpResponse& response) const {
  if (response.is_success()) return;
  if (!response.failure.empty()) server().fail(response.failure);
  const bool is_refused = response.status == 401 || response.status == 403;
  server().fail(fmt::format("answered HTTP {}{}{}", response.status, reason(response),
                            is_refused ? "; check the credentials and their rights" : ""));
}

bool WebTransport::is_found(const HttpResponse& response) const {
  if (says_absent(response)) return false;
  expect_success(response);
  return true;
}

bool WebTransport::has_start(HttpResponse& response) {
  // Only an empty resource has no first byte.
  if (response.status == 416) {
    response.body = {};
    return true;
  }
  if (!is_found(response)) return false;
  const auto size = response.resource_size();
  server().check_value_size(size.value_or(0));
  if (size != response.body.size()) serves_ranges_ = response.status == 206;
  return true;
}

std::vector<HttpResponse> WebTransport::send_all(const std::vector<HttpRequest>& requests,
                                                 std::size_t lanes) {
  std::vector<HttpResponse> responses(requests.size());
  std::vector<const HttpRequest*> due;
  due.reserve(requests.size());
  for (const HttpRequest& request : requests) due.push_back(&request);
  for (int repeats = 0; !due.empty(); ++repeats) {
    std::vector<const HttpRequest*> again;
    std::chrono::milliseconds pause{};
    auto request = due.begin();
    for (HttpResponse& response : client_.send(due, lanes)) {
      if (const auto wanted = pause_after(response, repeats)) {
        pause = std::max(pause, *wanted);
        again.push_back(*request);
      }
      responses[*request++ - requests.data()] = std::move(response);
    }
    due = std::move(again);
    std::this_thread::sleep_for(pause);
  }
  return responses;
}

std::optional<std::chrono::milliseconds> WebTransport::pause_after(const HttpResponse& response,
                                                                   int repeats) {
  using std::chrono::milliseconds;
  const bool is_throttled = response.status == 429;
  if (repeats >= (is_throttled ? 3 : 2)) return std::nullopt;
  if (!is_throttled && response.failure.empty() && !is_retryable(response)) return std::nullopt;

  // Jitter keeps hosts that were refused together from coming back together.
  const long usual = (is_throttled ? 50L : 25L) << (2 * repeats);
  std::random_device random;
  const milliseconds backoff(std::uniform_int_distribution(usual, usual + usual / 2)(random));
  const std::chrono::seconds asked(
      whole_number<std::uint32_t>(response.header("retry-after")).value_or(0));
  // Compiling would be quicker than a long wait.
  if (asked > std::max<milliseconds>(server().timeout, std::chrono::seconds(2)))
    return std::nullopt;
  return std::max<milliseconds>(backoff, asked);
}

}  // namespace preheat::detail
