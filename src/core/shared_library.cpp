#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <cstdint>
#include <string_view>

#include <preheat/core/error.hpp>
#include <preheat/core/shared_library.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/text.hpp>

#include "system_call.hpp"
#include "unique_symbols.hpp"

namespace preheat {
namespace {

detail::File file_in_memory(std::string_view content) {
  const std::string name = "a shared library in memory";
  const int descriptor = memfd_create("preheat-library", MFD_CLOEXEC);
  if (descriptor < 0) detail::throw_errno("create", name);
  detail::File file(descriptor, name);
  file.write(content);
  return file;
}

// dlopen answers a path that it has seen with the library that it loaded then, and descriptors'
// numbers come round again. So the path spells out the file's inode, in steps that lead nowhere.
// A loaded library keeps its inode taken, and so no descriptor has to stay open.
std::string unique_path_of(const detail::File& file) {
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = file.status().inode; bits != 0; bits /= 2) {
    path += bits % 2 == 0 ? "./" : ".//";
  }
  return path + std::to_string(file.descriptor());
}

// dlsym also searches what a library depends on, and would answer "exp" with the C library's.
bool lies_in_library(void* address, void* handle) {
  link_map* library = nullptr;
  Dl_info owner{};
  return dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) == 0 &&
         dladdr(address, &owner) != 0 && std::string_view(owner.dli_fname) == library->l_name;
}

}  // namespace

SharedLibrary::SharedLibrary(const Bytes& image) {
  const detail::File file = file_in_memory(image.view());
  detail::weaken_unique_symbols(image.view(), file);
  const std::string path = unique_path_of(file);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    std::string_view reason = dlerror();
    if (reason.starts_with(path + ": ")) reason.remove_prefix(path.size() + 2);
    throw Error(ErrorCode::wrong_format, "cannot load a shared library of {}: {}",
                format_size(image.size()), reason);
  }
  handle_.reset(handle, dlclose);
}

void* SharedLibrary::address_of(const std::string& name) const {
  void* address = dlsym(handle_.get(), name.c_str());
  if (address != nullptr && lies_in_library(address, handle_.get())) return address;
  throw Error(ErrorCode::not_found,
              "the shared library has no function {}; it must be extern \"C\" and visible",
              detail::quote(name));
}

}  // namespace preheat
