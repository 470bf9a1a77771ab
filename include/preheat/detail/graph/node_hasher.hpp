#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/graph/graph.hpp>

namespace preheat::detail {

/// Feeds values and nodes to a `HashingArchive`. It hashes that a value refers to a node, but not
/// to which: what stands for a node is up to the caller.
class NodeHasher {
 public:
  HashingArchive& archive() noexcept { return archive_; }
  /// The type of the first value that could not be seen into, since the last `finish`.
  const std::optional<std::string_view>& unknown_type() const noexcept { return unknown_type_; }

  void add(const Value& value) {
    if (value.is_unknown() && !unknown_type_) unknown_type_ = value.text();
    archive_ << value.kind();
    switch (value.kind()) {
      case Value::Kind::none:
      case Value::Kind::node:
        break;
      case Value::Kind::boolean:
      case Value::Kind::integer:
      case Value::Kind::real:
        archive_ << value.integer();
        break;
      default:
        archive_ << value.text();
        add(value.items());
    }
  }

  void add(std::span<const Value> values) {
    archive_ << values.size();
    for (const Value& value : values) add(value);
  }

  /// All that a node does with its inputs, but for the description of its result.
  void add_operation(const Node& node) {
    archive_ << node.op << (node.op == Op::placeholder ? std::string_view() : node.target)
             << node.state;
    add(node.args);
    archive_ << node.kwargs.size();
    for (const auto& [keyword, value] : node.kwargs) {
      archive_ << keyword;
      add(value);
    }
  }

  Digest finish() {
    unknown_type_.reset();
    return archive_.finish();
  }

 private:
  HashingArchive archive_;
  std::optional<std::string_view> unknown_type_;
};

}  // namespace preheat::detail
