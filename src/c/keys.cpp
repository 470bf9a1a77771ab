#include <exception>
#include <new>

#include <preheat/core/device.hpp>
#include <preheat/core/host.hpp>
#include <preheat/core/shared_library.hpp>

#include "calls.hpp"

struct preheat_key_builder {  // NOLINT(readability-identifier-naming): C names it
  preheat::KeyBuilder fields{""};
  std::exception_ptr failure;
};

namespace preheat::c_api {
namespace {

/// Calls `change(fields, name)`, and keeps a failure for `preheat_key_build`.
template <class Change>
void change_builder(preheat_key_builder* builder, const char* name, Change change) noexcept {
  if (builder == nullptr || builder->failure) return;
  try {
    change(builder->fields, required(name, "name"));
  } catch (...) {
    builder->failure = std::current_exception();
  }
}

template <class T>
void add_shown_value(preheat_key_builder* builder, const char* name, T value) noexcept {
  change_builder(builder, name, [&](KeyBuilder& key, auto field) { key.add_shown(field, value); });
}

}  // namespace

extern "C" {

PREHEAT_API preheat_key_builder* preheat_key_builder_new(const char* subject) {
  auto* builder = new (std::nothrow) preheat_key_builder;
  change_builder(builder, subject, [](KeyBuilder& key, auto text) { key = KeyBuilder(text); });
  return builder;
}

PREHEAT_API void preheat_key_builder_free(preheat_key_builder* builder) { delete builder; }

PREHEAT_API void preheat_key_add_bytes(preheat_key_builder* builder, const char* name,
                                       const void* data, size_t size) {
  change_builder(builder, name,
                 [&](KeyBuilder& key, auto field) { key.add(field, view_of(data, size)); });
}

PREHEAT_API void preheat_key_add_file(preheat_key_builder* builder, const char* name,
                                      const char* path) {
  change_builder(builder, name,
                 [&](KeyBuilder& key, auto field) { key.add_file(field, required(path, "path")); });
}

PREHEAT_API void preheat_key_add_shown(preheat_key_builder* builder, const char* name,
                                       const char* text) {
  change_builder(builder, name, [&](KeyBuilder& key, auto field) {
    key.add_shown(field, std::string_view(required(text, "text")));
  });
}

PREHEAT_API void preheat_key_add_int(preheat_key_builder* builder, const char* name,
                                     int64_t value) {
  add_shown_value(builder, name, value);
}

PREHEAT_API void preheat_key_add_double(preheat_key_builder* builder, const char* name,
                                        double value) {
  add_shown_value(builder, name, value);
}

PREHEAT_API void preheat_key_add_bool(preheat_key_builder* builder, const char* name, int value) {
  add_shown_value(builder, name, value != 0);
}

PREHEAT_API void preheat_key_add_host(preheat_key_builder* builder, const char* name) {
  change_builder(builder, name,
                 [](KeyBuilder& key, auto field) { key.add(field, Host::current()); });
}

PREHEAT_API void preheat_key_add_device(preheat_key_builder* builder, const char* name) {
  change_builder(builder, name,
                 [](KeyBuilder& key, auto field) { key.add_shown(field, Device::current()); });
}

PREHEAT_API void preheat_key_add_library(preheat_key_builder* builder, const char* name,
                                         const void* address) {
  change_builder(builder, name,
                 [&](KeyBuilder& key, auto field) { key.add(field, digest_of_library(address)); });
}

PREHEAT_API preheat_status preheat_key_build(const preheat_key_builder* builder,
                                             preheat_key** key) {
  return guarded([&] {
    preheat_key*& result = cleared(key);
    if (required(builder, "builder")->failure) std::rethrow_exception(builder->failure);
    result = new preheat_key{builder->fields.build()};
  });
}

PREHEAT_API preheat_status preheat_key_from_text(const char* text, size_t size, preheat_key** key) {
  return guarded([&] {
    preheat_key*& result = cleared(key);
    result = new preheat_key{view_of(text, size)};
  });
}

PREHEAT_API const char* preheat_key_text(const preheat_key* key, size_t* size) {
  set_if_wanted(size, key->key.text().size());
  return key->key.text().c_str();
}

PREHEAT_API void preheat_key_free(preheat_key* key) { delete key; }

}  // extern "C"
}  // namespace preheat::c_api
