#include <preheat/detail/bundle/signing_key.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/remote/remote.hpp>

#include "server_store.hpp"
#include "web_bundle.hpp"
#include "web_transport.hpp"

namespace preheat::remote {
namespace {

// Before `main`, so that a manager can mount the URLs in PREHEAT_BUNDLES as it is made.
[[maybe_unused]] const bool are_bundle_urls_enabled = (enable_bundle_urls(), true);

std::unique_ptr<detail::Transport> open_by_scheme(detail::Url& url) {
  using detail::lookup_timeout;
  if (url.scheme == "redis" || url.scheme == "rediss") return detail::open_redis(url);
  if (url.scheme == "s3") return detail::open_s3(url, lookup_timeout);
  if (url.scheme == "http" || url.scheme == "https") return detail::open_http(url, lookup_timeout);
  url.refuse(
      "has an unknown scheme; start it with redis://, rediss://, s3://, http:// or https://");
}

std::shared_ptr<Store> open_named(std::string_view text, const char* name, const Settings& settings,
                                  const Trust& trust) {
  detail::Url url(text, name);
  auto transport = open_by_scheme(url);
  url.expect_no_more_options();
  return detail::make_server_store(std::move(transport),
                                   {trust, detail::signing_key_of(settings), settings.dir});
}

}  // namespace

void enable_bundle_urls() noexcept { detail::set_bundle_server_opener(detail::open_web_bundle); }

std::shared_ptr<Store> open(std::string_view url, const Config& config) {
  const Settings settings = Settings::from(config);
  return open_named(url, "the remote's URL", settings, Trust(settings.trust));
}

void attach(ArtifactManager& manager) {
  const Settings& settings = manager.settings();
  if (settings.remote.empty() || settings.mode == Mode::off || settings.remote_mode == Mode::off)
    return;
  try {
    manager.set_remote(open_named(settings.remote, "PREHEAT_REMOTE", settings, manager.trust()));
  } catch (const Error& error) {
    if (settings.strict) throw;
    detail::warn("{}; going on without the remote", error.what());
    manager.set_remote(nullptr);
  }
}

}  // namespace preheat::remote
