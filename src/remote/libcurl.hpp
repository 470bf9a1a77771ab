#pragma once

#include <curl/curl.h>

#include <preheat/detail/core/made_once.hpp>

#include "loaded_library.hpp"

namespace preheat::detail {

/// libcurl's functions.
class Libcurl : LoadedLibrary {
  Libcurl() : LoadedLibrary("libcurl.so.4", "an HTTP or S3 server") {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
      throw Error(ErrorCode::io, "libcurl failed to start");
    }
  }

 public:
  /// Throws an `Error` if libcurl is not installed.
  static const Libcurl& get() {
    return made_once([] { return new Libcurl; });
  }

  PREHEAT_FIND(curl_global_init);
  PREHEAT_FIND(curl_easy_init);
  PREHEAT_FIND(curl_easy_cleanup);
  PREHEAT_FIND(curl_easy_strerror);
  PREHEAT_FIND(curl_multi_init);
  PREHEAT_FIND(curl_multi_cleanup);
  PREHEAT_FIND(curl_multi_add_handle);
  PREHEAT_FIND(curl_multi_remove_handle);
  PREHEAT_FIND(curl_multi_perform);
  PREHEAT_FIND(curl_multi_poll);
  PREHEAT_FIND(curl_multi_info_read);
  PREHEAT_FIND(curl_slist_append);
  PREHEAT_FIND(curl_slist_free_all);
  // These three are macros too, so they go by other names.
  decltype(&::curl_easy_setopt) set = find<decltype(::curl_easy_setopt)>("curl_easy_setopt");
  decltype(&::curl_easy_getinfo) info = find<decltype(::curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&::curl_multi_setopt) set_all = find<decltype(::curl_multi_setopt)>("curl_multi_setopt");
};

}  // namespace preheat::detail
