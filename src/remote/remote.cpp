#include <preheat/detail/core/log.hpp>
#include <preheat/remote/remote.hpp>

#include "stores.hpp"

namespace preheat::remote {
namespace {

std::shared_ptr<Store> open_by_scheme(detail::Url& url) {
  if (url.scheme == "redis") return detail::open_redis(url);
  if (url.scheme == "s3") return detail::open_s3(url);
  if (url.scheme == "http" || url.scheme == "https") return detail::open_http(url);
  url.refuse("has an unknown scheme; start it with redis://, s3://, http:// or https://");
}

std::shared_ptr<Store> open_named(std::string_view text, const char* name) {
  detail::Url url(text, name);
  auto store = open_by_scheme(url);
  url.expect_no_more_options();
  return store;
}

}  // namespace

std::shared_ptr<Store> open(std::string_view url) { return open_named(url, "the remote's URL"); }

void attach(ArtifactManager& manager) {
  const Settings& settings = manager.settings();
  if (settings.remote.empty() || settings.mode == Mode::off || settings.remote_mode == Mode::off)
    return;
  try {
    manager.set_remote(open_named(settings.remote, "PREHEAT_REMOTE"));
  } catch (const Error& error) {
    if (settings.strict) throw;
    detail::warn("{}; going on without the remote", error.what());
    manager.set_remote(nullptr);
  }
}

}  // namespace preheat::remote
