#pragma once

#include <memory>
#include <string_view>

#include <preheat/detail/bundle/bundle_server.hpp>

namespace preheat::detail {

/// The server of the bundle at an `s3://`, `https://` or `http://` URL.
std::unique_ptr<BundleServer> open_web_bundle(std::string_view text);

}  // namespace preheat::detail
