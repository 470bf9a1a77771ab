#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include <preheat/core/api.hpp>
#include <preheat/core/bytes.hpp>
#include <preheat/core/digest.hpp>

namespace preheat {

/// A shared object loaded from memory, such as a hit. Loading it runs its author's code.
///
/// It needs no file, so it outlives the eviction of its entry, and works where /tmp is `noexec`.
/// Each load is a library of its own, with its own statics, and never an earlier one that `dlopen`
/// remembers. Copies share it, and the last one unloads it.
class PREHEAT_API SharedLibrary {
 public:
  /// Binds every symbol at once. Throws an `Error` with the loader's reason if it refuses.
  explicit SharedLibrary(const Bytes& image);

  /// An `extern "C"` function, as in `function<int(int)>("twice")`. It is valid for as long as the
  /// library is. Throws an `Error` if the library itself defines none.
  template <class Signature>
    requires std::is_function_v<Signature>
  Signature* function(const std::string& name) const {
    return reinterpret_cast<Signature*>(address_of(name));
  }

 private:
  void* address_of(const std::string& name) const;

  std::shared_ptr<void> handle_;
};

/// Tells one build of a loaded library or program from every other, for the key of what it
/// compiles. `address` points anywhere into it. This is quick if the linker left a build id, and
/// otherwise reads its code. Throws an `Error` if the address lies in none.
PREHEAT_API Digest digest_of_library(const void* address);

}  // namespace preheat
