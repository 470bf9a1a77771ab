#pragma once

#include <dlfcn.h>

#include <curl/curl.h>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/made_once.hpp>

namespace preheat::detail {

/// libcurl's functions. Linking it would load some thirty libraries at every start of a program,
/// which takes longer than a cache hit, so it is loaded when a URL first needs it.
class Libcurl {
  static void* load() {
    void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (library != nullptr) return library;
    throw Error(ErrorCode::io, "an HTTP or S3 remote needs libcurl: {}", dlerror());
  }

  template <class Function>
  Function* find(const char* name) const {
    if (void* found = dlsym(library_, name)) return reinterpret_cast<Function*>(found);
    throw Error(ErrorCode::io, "libcurl lacks {}; install version 7.88 or later", name);
  }

  Libcurl() {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
      throw Error(ErrorCode::io, "libcurl failed to start");
    }
  }

  void* library_ = load();

 public:
  /// Throws an `Error` if libcurl is not installed.
  static const Libcurl& get() {
    return made_once([] { return new Libcurl; });
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define PREHEAT_FIND(name) decltype(&::name) name = find<decltype(::name)>(#name)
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
#undef PREHEAT_FIND
  // These three are macros too, so they go by other names.
  decltype(&::curl_easy_setopt) set = find<decltype(::curl_easy_setopt)>("curl_easy_setopt");
  decltype(&::curl_easy_getinfo) info = find<decltype(::curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&::curl_multi_setopt) set_all = find<decltype(::curl_multi_setopt)>("curl_multi_setopt");
};

}  // namespace preheat::detail
