#pragma once

#include <memory>

#include <preheat/store/store.hpp>

#include "url.hpp"

namespace preheat::detail {

// Each takes the options that it knows from the URL.
std::shared_ptr<Store> open_redis(Url& url);
std::shared_ptr<Store> open_http(Url& url);
std::shared_ptr<Store> open_s3(Url& url);

}  // namespace preheat::detail
