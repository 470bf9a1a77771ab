#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include <preheat/core/artifact.hpp>

namespace preheat::detail {

template <class T>
std::optional<T> read_tuning(const Bytes& content) try {
  return nlohmann::json::parse(content.view()).get<T>();
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

/// Throws an `Error` for a value that would not read back as a `T`. JSON writes a NaN or an
/// infinity as null, which a `nlohmann::json` holds and a number does not.
template <class T>
Bytes write_tuning(const Key& key, const T& value) {
  std::string cause = "it does not read back";
  try {
    Bytes content = nlohmann::json(value).dump();
    if (read_tuning<T>(content)) return content;
  } catch (const nlohmann::json::exception& error) {
    cause = error.what();
  }
  throw Error(ErrorCode::invalid_argument, "JSON cannot hold the tuning result {}: {}",
              quote(key.text()), cause);
}

}  // namespace preheat::detail
