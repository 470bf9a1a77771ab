#pragma once

#include <dlfcn.h>

#include <preheat/core/error.hpp>

namespace preheat::detail {

/// A system library that is loaded when a URL first needs it. Linking libcurl would load some
/// thirty libraries at every start of a program, which takes longer than a cache hit.
class LoadedLibrary {
 protected:
  /// `user` says what needs it, for messages.
  LoadedLibrary(const char* file, const char* user)
      : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Error(ErrorCode::io, "{} needs {}: {}", user, file, dlerror());
  }

  template <class Function>
  Function* find(const char* name) const {
    if (void* found = dlsym(handle_, name)) return reinterpret_cast<Function*>(found);
    throw Error(ErrorCode::io, "{} lacks {}; install a later version", file_, name);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace preheat::detail

/// Declares a member of a `LoadedLibrary` that is the library's function of this name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define PREHEAT_FIND(name) decltype(&::name) name = find<decltype(::name)>(#name)
