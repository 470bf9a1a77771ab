#pragma once

#include <string_view>

#include <preheat/artifact_manager.hpp>
#include <preheat/preheat.h>

// What the C API's functions share.

// NOLINTBEGIN(readability-identifier-naming): C names them
struct preheat_bytes {
  preheat::Bytes bytes;
};

struct preheat_key {
  preheat::Key key;
};
// NOLINTEND(readability-identifier-naming)

namespace preheat::c_api {

/// Makes the exception that is being handled this thread's last error.
PREHEAT_API preheat_status note_exception() noexcept;

template <class Call>
preheat_status guarded(Call call) noexcept {
  try {
    call();
    return PREHEAT_OK;
  } catch (...) {
    return note_exception();
  }
}

template <class T>
T* required(T* argument, std::string_view name) {
  if (argument != nullptr) return argument;
  throw Error(ErrorCode::invalid_argument, "the argument {} is null", name);
}

/// Clears a result, so that a failure leaves nothing to free, and gives it to be set.
template <class T>
T*& cleared(T** result) {
  return *required(result, "for the result") = nullptr;
}

template <class T, class Value>
void set_if_wanted(T* result, Value value) {
  if (result != nullptr) *result = static_cast<T>(value);
}

inline std::string_view view_of(const void* data, std::size_t size) {
  return {size == 0 ? "" : static_cast<const char*>(required(data, "data")), size};
}

inline ArtifactType type_of(const char* name) { return ArtifactType(required(name, "type")); }
inline const Key& key_of(const preheat_key* key) { return required(key, "key")->key; }

inline ArtifactManager& manager_of(preheat_manager* manager) {
  return manager ? *reinterpret_cast<ArtifactManager*>(manager) : ArtifactManager::global();
}

}  // namespace preheat::c_api
