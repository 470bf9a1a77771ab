#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include <nlohmann/json.hpp>

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/store/tuning_json.hpp>

// Tuning results as values. `T` is `nlohmann::json`, or any type that converts to and from it.
// Content that does not read as a `T` is a miss.

namespace preheat {

template <class T = nlohmann::json>
void record_autotune(ArtifactManager& manager, const Key& key, const T& value) {
  manager.record(ArtifactType::autotune, key, detail::write_tuning(key, value));
}

template <class T = nlohmann::json>
bool put_autotune(ArtifactManager& manager, const Key& key, const T& value) {
  return manager.put(ArtifactType::autotune, key, detail::write_tuning(key, value));
}

template <class T = nlohmann::json>
std::optional<T> get_autotune(ArtifactManager& manager, const Key& key) {
  std::optional<T> value;
  manager.get_entry(ArtifactType::autotune, key, [&](const Entry& entry) {
    return (value = detail::read_tuning<T>(entry.content)).has_value();
  });
  return value;
}

/// The cached result, or else what `tune()` returns. One caller tunes, as in `get_or_compile`.
template <class Tune, class T = std::invoke_result_t<Tune>>
T get_or_tune(ArtifactManager& manager, const Key& key, Tune tune) {
  const Bytes content = manager.get_or_compile(
      ArtifactType::autotune, key, [&] { return detail::write_tuning(key, tune()); },
      [](const Bytes& hit) { return detail::read_tuning<T>(hit).has_value(); });
  return *detail::read_tuning<T>(content);
}

}  // namespace preheat
