#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <preheat/graph/value.hpp>

namespace preheat::detail {

/// A JSON document with nothing lost. `nlohmann::json` would round an integer of over 64 bits and
/// drop a repeated key, and either could give two graphs one fingerprint.
struct JsonTree {
  enum class Kind { scalar, array, object };

  /// Throws an `Error` for bad JSON, a repeated key, or nesting that no `Value` could need.
  static JsonTree parse(std::string_view text);

  bool is_null() const { return kind == Kind::scalar && scalar.kind() == Value::Kind::none; }

  Kind kind = Kind::scalar;
  std::string key{};  ///< Its key, within an object.
  Value scalar{};
  std::vector<JsonTree> items{};  ///< Those of an object are sorted by key.
};

}  // namespace preheat::detail
