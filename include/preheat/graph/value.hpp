#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <preheat/core/digest.hpp>
#include <preheat/core/error.hpp>
#include <preheat/core/limits.hpp>

namespace preheat {

/// Names a node within its graph. Ids count from 0, in the order that nodes were added.
enum class NodeId : std::uint32_t {};

constexpr std::uint32_t index_of(NodeId id) noexcept { return static_cast<std::uint32_t>(id); }

struct TensorMeta;

/// An argument of a node, or a description of its result. It is immutable, and copies are cheap.
///
/// Values of different kinds always differ: 1 is not 1.0 or true, and a list is not a tuple.
class Value {
 public:
  /// The numbers are part of every fingerprint, so more kinds go at the end.
  enum class Kind : std::uint8_t {
    none,
    boolean,
    integer,
    big_integer,  ///< One that needs more than `std::int64_t`. `text()` has its decimal digits.
    real,
    text,
    node,
    list,
    tuple,
    dict,   ///< `items()` are tuples of a key and a value. Their order counts.
    slice,  ///< `items()` are the start, the stop and the step.
    ellipsis,
    symbol,  ///< An expression in sizes that are known only at run time, such as `2*s0`.
    dtype,
    device,
    layout,
    memory_format,
    tensor,  ///< `items()` are the fields of a `TensorMeta`, in order.
    opaque,  ///< `text()` names its type. `items()` has its digest, if that was supplied.
  };

  Value() = default;
  Value(NodeId node) : kind_(Kind::node), number_(index_of(node)) {}
  Value(double real) : kind_(Kind::real), number_(std::bit_cast<std::int64_t>(real)) {}
  Value(std::string text) : Value(Kind::text, std::move(text), {}) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(const TensorMeta& tensor);
  template <std::integral T>
  Value(T number)
      : kind_(std::same_as<T, bool> ? Kind::boolean : Kind::integer),
        number_(static_cast<std::int64_t>(number)) {
    if (std::cmp_not_equal(+number, number_)) *this = big_integer(std::to_string(number));
  }

  // Those with items throw an `Error` if they would nest deeper than `limits::nesting`.
  static Value list(std::vector<Value> items) { return {Kind::list, {}, std::move(items)}; }
  static Value tuple(std::vector<Value> items) { return {Kind::tuple, {}, std::move(items)}; }
  static Value dict(const std::vector<std::pair<Value, Value>>& entries) {
    std::vector<Value> items;
    items.reserve(entries.size());
    for (const auto& [key, value] : entries) items.push_back(tuple({key, value}));
    return {Kind::dict, {}, std::move(items)};
  }
  static Value slice(const Value& start, const Value& stop, const Value& step) {
    return {Kind::slice, {}, {start, stop, step}};
  }
  static Value ellipsis() { return {Kind::ellipsis, {}, {}}; }
  static Value big_integer(std::string digits) {
    return {Kind::big_integer, std::move(digits), {}};
  }
  static Value symbol(std::string formula) { return {Kind::symbol, std::move(formula), {}}; }
  static Value dtype(std::string name) { return {Kind::dtype, std::move(name), {}}; }
  static Value device(std::string name) { return {Kind::device, std::move(name), {}}; }
  static Value layout(std::string name) { return {Kind::layout, std::move(name), {}}; }
  static Value memory_format(std::string name) {
    return {Kind::memory_format, std::move(name), {}};
  }

  /// An object that preheat can't see into. Without a `digest` of all that matters about it, a
  /// graph that holds it has no fingerprint.
  static Value opaque(std::string type, const std::optional<Digest>& digest = std::nullopt) {
    return {Kind::opaque, std::move(type),
            digest ? std::vector<Value>{digest->hex()} : std::vector<Value>{}};
  }

  Kind kind() const noexcept { return kind_; }
  /// Whether this is an opaque value with no digest.
  bool is_unknown() const noexcept { return kind_ == Kind::opaque && items().empty(); }

  // Each of these has a meaning only for its own kind.
  bool boolean() const noexcept { return number_ != 0; }
  std::int64_t integer() const noexcept { return number_; }
  double real() const noexcept { return std::bit_cast<double>(number_); }
  NodeId node() const noexcept { return static_cast<NodeId>(number_); }
  std::string_view text() const noexcept { return parts_ ? parts_->text : std::string_view(); }
  std::span<const Value> items() const noexcept {
    return parts_ ? parts_->items : std::span<const Value>();
  }

  /// Calls `visit(NodeId)` for each node that this value refers to, from left to right.
  template <class Visit>
  void for_each_node(Visit&& visit) const {
    if (kind_ == Kind::node) visit(node());
    if (!holds_nodes_) return;
    for (const Value& item : items()) item.for_each_node(visit);
  }

  /// A copy that refers to `replace(node)` in place of each node, asked from left to right.
  template <class Replace>
  Value map_nodes(Replace&& replace) const {
    if (kind_ == Kind::node) return replace(node());
    if (!holds_nodes_) return *this;
    std::vector<Value> mapped;
    mapped.reserve(items().size());
    for (const Value& item : items()) mapped.push_back(item.map_nodes(replace));
    return {kind_, {}, std::move(mapped)};
  }

  /// Reals are compared by their bits: 0.0 is not -0.0, and a NaN equals itself.
  friend bool operator==(const Value& a, const Value& b) {
    return a.kind_ == b.kind_ && a.number_ == b.number_ &&
           (a.parts_ == b.parts_ ||
            (a.text() == b.text() && std::ranges::equal(a.items(), b.items(), std::equal_to())));
  }

 private:
  struct Parts {
    std::string text;
    std::vector<Value> items;
  };

  Value(Kind kind, std::string text, std::vector<Value> items) : kind_(kind) {
    for (const Value& item : items) {
      depth_ = std::max(depth_, item.depth_ + 1);
      holds_nodes_ = holds_nodes_ || item.holds_nodes_ || item.kind_ == Kind::node;
    }
    if (depth_ > limits::nesting) {
      throw Error(ErrorCode::limit_exceeded, "a value is nested more than {} deep",
                  limits::nesting);
    }
    parts_ = std::make_shared<const Parts>(Parts{std::move(text), std::move(items)});
  }

  Kind kind_ = Kind::none;
  bool holds_nodes_ = false;
  int depth_ = 0;
  std::int64_t number_ = 0;
  std::shared_ptr<const Parts> parts_;
};

/// What a compiler knows of a tensor. A size or a stride is an integer or a `Value::symbol`.
struct TensorMeta {
  std::string dtype = "float32";
  std::vector<Value> shape{};
  std::vector<Value> stride{};
  std::string device = "cpu";
  bool requires_grad = false;
};

inline Value::Value(const TensorMeta& tensor)
    : Value(Kind::tensor, {},
            {dtype(tensor.dtype), list(tensor.shape), list(tensor.stride), device(tensor.device),
             tensor.requires_grad}) {}

}  // namespace preheat
