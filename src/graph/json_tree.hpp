#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

namespace preheat::detail {

/// A JSON value with nothing lost. `nlohmann::json` would round an integer of over 64 bits and
/// drop a repeated key, and either could give two graphs one fingerprint.
struct JsonTree {
  enum class Kind : char { null, boolean, integer, big_integer, real, string, array, object };

  Kind kind = Kind::null;
  std::string_view key{};   ///< Its key, within an object.
  std::int64_t number = 0;  ///< A boolean, an integer, or the bits of a real.
  std::string_view text{};  ///< A string, or the digits of a big integer.
  /// The order of an object's members depends only on their keys.
  std::span<const JsonTree> items{};
};

/// Parses one document after another into the same memory.
class JsonTreeParser {
 public:
  /// The tree is valid until the next call. Throws an `Error` for bad JSON, a repeated key, or
  /// nesting that no `Value` could need.
  JsonTree parse(std::string_view text);

 private:
  class Builder;

  std::vector<std::byte> first_block_ = std::vector<std::byte>(64 << 10);
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
  /// Each array or object that is still open, followed by its items so far.
  std::vector<JsonTree> pending_;
  std::vector<std::size_t> open_;  ///< Places in `pending_`.
};

}  // namespace preheat::detail
