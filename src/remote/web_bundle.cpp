#include "web_bundle.hpp"

#include <algorithm>
#include <array>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/progress.hpp>

#include "web_turn.hpp"

namespace preheat::detail {
namespace {

/// What a query adds to a bundle's address: a hash of all but its signature, which changes with
/// each presigning.
std::string identity_of_query(std::string_view query) {
  const auto is_signature = [](const std::string& option) {
    const std::string name = lower_case(option.substr(0, option.find('=')));
    constexpr std::array others = {
        "awsaccesskeyid", "expires", "googleaccessid", "key-pair-id", "policy", "se", "sig",
        "signature",      "st"};
    return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
           std::ranges::count(others, name) != 0;
  };
  std::vector<std::string> options = split_list(query.substr(query.empty() ? 0 : 1), '&');
  std::erase_if(options, is_signature);
  return options.empty() ? "" : '?' + digest_of(options).hex();
}

class WebBundle final : public BundleServer {
 public:
  WebBundle(std::unique_ptr<WebTransport> transport, std::string name, const std::string& query)
      : transport_(std::move(transport)),
        name_(std::move(name)),
        address_(transport_->address() + name_ + identity_of_query(query)) {
    transport_->set_query(query);
  }

  std::string address() const override { return address_; }

  std::optional<State> look(const State* known) override {
    std::vector<std::string> headers;
    if (known && !known->unchanged_test.empty()) headers.push_back(known->unchanged_test);
    const auto response = transport_->read_start(name_, BundleHeader::size, headers);
    if (!response) return std::nullopt;
    if (response->status == 304 && known) return *known;
    State state{std::string(response->body.view()), response->resource_size(),
                transport_->version_of(*response)};
    // A server that ignores the range would start to send the whole bundle at each look.
    if (response->status == 200) state.unchanged_test = unchanged_test_for(*response);
    return state;
  }

  void download(const File& file, std::uint64_t size, const Progress& progress) override {
    transport_->server().check_value_size(size);
    const std::uint64_t length = std::clamp<std::uint64_t>(size / 32, 4 << 20, 32 << 20);
    std::vector<ValueRange> ranges;
    for (std::uint64_t at = 0; at < size; at += length) {
      ranges.push_back({at, std::min(length, size - at)});
    }
    ProgressCounter counter(progress, size);
    transport_->read(name_, ranges, [&](std::uint64_t at, std::string_view data) {
      file.write_at(at, data);
      counter.add(data.size());
    });
  }

  void upload(const Bytes& bundle, const Progress& progress) override {
    send({Body(bundle), std::nullopt, progress});
    if (!may_be_overwritten(bundle)) return;
    const WebTurn turn(*transport_, name_, progress);
    send({Body(bundle), std::nullopt, progress});
  }

  void check_can_write() override {
    transport_->write(name_ + ".trial", {});
    try {
      transport_->erase(name_ + ".trial");
    } catch (const Error& error) {
      log(LogLevel::debug, "an empty trial file stays: {}", error.what());
    }
  }

  void take_turn(const Progress& progress) override { turn_.emplace(*transport_, name_, progress); }

  bool replace(const Bytes& bundle, const std::optional<State>& base,
               const Progress& progress) override {
    const auto now = look(nullptr);
    const bool is_as_it_was = now ? base && now->header == base->header : !base;
    if (!is_as_it_was || !turn_->is_still_ours()) return false;
    try {
      if (!send({Body(bundle), now ? now->version : "", progress})) return false;
    } catch (const ServerFailure&) {
      // The upload may still land, and must not do so after the next host's.
      turn_->let_lapse();
      throw;
    }
    // If the turn lapsed during the upload, another host may be about to overwrite it.
    const auto after = look(nullptr);
    return after && bundle.view().starts_with(after->header) && turn_->is_still_ours();
  }

 private:
  static std::string unchanged_test_for(const HttpResponse& response) {
    const std::string tag = response.header("etag");
    const std::string time = response.header("last-modified");
    // The time is in whole seconds, as in nginx's ETag, so a bundle of this very second may change
    // unseen.
    if (!time.empty() && time == response.header("date")) return "";
    if (!tag.empty()) return http_header("If-None-Match", tag, "the server's ETag");
    if (time.empty()) return "";
    return http_header("If-Modified-Since", time, "the server's Last-Modified");
  }

  /// Whether an update that began before this upload is under way, or has just ended. Where the
  /// server ignores conditions, it puts the earlier bundle back.
  bool may_be_overwritten(const Bytes& uploaded) try {
    if (WebTurn::is_taken(*transport_, name_)) return true;
    const auto now = look(nullptr);
    return now && !uploaded.view().starts_with(now->header);
  } catch (const ServerFailure& failure) {
    log(LogLevel::debug, "cannot check the upload: {}", failure.what());
    return false;
  }

  /// Returns false if the server has another version than the expected one.
  bool send(const WebTransport::Upload& upload) {
    const bool fits = upload.body.size() <= transport_->server().max_value_size;
    const PutResult result = fits ? transport_->put(name_, upload) : PutResult::declined;
    if (result != PutResult::declined) return result == PutResult::stored;
    throw Error(ErrorCode::limit_exceeded, "a bundle of {} is too large for {}",
                format_size(upload.body.size()), transport_->server().name);
  }

  std::unique_ptr<WebTransport> transport_;
  std::string name_;
  std::string address_;
  std::optional<WebTurn> turn_;
};

}  // namespace

std::unique_ptr<BundleServer> open_web_bundle(std::string_view text) {
  // A start waits once for its bundle, where a job makes thousands of lookups.
  constexpr std::chrono::seconds timeout(5);
  Url url(text, "the bundle's URL");
  const bool is_http = url.scheme == "http" || url.scheme == "https";
  if (!is_http && url.scheme != "s3") url.refuse("must start with s3://, https:// or http://");
  if (url.path.empty()) url.refuse("names no file");
  const std::size_t slash = url.path.rfind('/');
  const std::string name = percent_encode(url.path.substr(slash + 1));
  url.path.resize(slash == std::string::npos ? 0 : slash);

  auto transport = is_http ? open_http(url, timeout) : open_s3(url, timeout);
  const std::string query = is_http ? url.take_rest() : "";
  url.expect_no_more_options();
  return std::make_unique<WebBundle>(std::move(transport), name, query);
}

}  // namespace preheat::detail
