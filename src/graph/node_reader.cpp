#include "node_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <preheat/detail/core/archive/kinds.hpp>

namespace preheat::detail {
namespace {

/// The members of a JSON object that may have only some keys.
class JsonFields {
 public:
  JsonFields(const JsonTree& object, std::string_view what,
             std::initializer_list<std::string_view> keys)
      : object_(object), what_(what) {
    if (object.kind != JsonTree::Kind::object) {
      throw Error(ErrorCode::wrong_format, "{} must be a JSON object", what);
    }
    for (const JsonTree& member : object.items) {
      if (std::ranges::find(keys, member.key) == keys.end()) {
        throw Error(ErrorCode::wrong_format, "{} has the unknown key {}; its keys are {}", what,
                    quote(member.key), fmt::join(keys, ", "));
      }
    }
  }

  /// Nothing if the member is absent or null.
  const JsonTree* find(std::string_view key) const {
    const auto found = std::ranges::find(object_.items, key, &JsonTree::key);
    return found == object_.items.end() || found->kind == JsonTree::Kind::null ? nullptr : &*found;
  }

  const JsonTree& operator[](std::string_view key) const {
    if (const JsonTree* member = find(key)) return *member;
    throw Error(ErrorCode::wrong_format, "{} lacks \"{}\"", what_, key);
  }

 private:
  const JsonTree& object_;
  std::string_view what_;
};

void hash_json(const JsonTree& json, Sha256& hash) {
  const std::array<std::uint64_t, 5> head = {static_cast<std::uint64_t>(json.kind),
                                             static_cast<std::uint64_t>(json.number),
                                             json.key.size(), json.text.size(), json.items.size()};
  hash.update(bytes_of(head)).update(json.key).update(json.text);
  for (const JsonTree& item : json.items) hash_json(item, hash);
}

class NodeReader {
 public:
  explicit NodeReader(EarlierLines& earlier) : earlier_(earlier) {}

  Node node(const JsonTree& json) const {
    const JsonFields fields(
        json, "a node",
        {"name", "op", "target", "args", "kwargs", "out", "state", "mutates", "aliases", "src"});
    Node node{
        .name = text(fields["name"]), .op = op(fields["op"]), .target = text(fields["target"])};
    if (const auto* args = fields.find("args")) node.args = values(*args);
    if (const auto* kwargs = fields.find("kwargs")) {
      require(kwargs->kind == JsonTree::Kind::object, *kwargs, "an object");
      for (const JsonTree& item : kwargs->items) node.kwargs.emplace(item.key, value(item));
    }
    if (const auto* out = fields.find("out")) node.out = result(*out);
    if (const auto* state = fields.find("state")) node.state = text(*state);
    if (const auto* mutates = fields.find("mutates")) node.mutates = references(*mutates);
    if (const auto* aliases = fields.find("aliases")) node.aliases = references(*aliases);
    if (const auto* src = fields.find("src")) node.source = source(*src);
    return node;
  }

 private:
  static void require(bool holds, const JsonTree& json, std::string_view shape) {
    if (holds) return;
    throw Error(ErrorCode::wrong_format, "{} must be {}",
                json.key.empty() ? "an item of a list" : quote(json.key), shape);
  }

  static std::string_view view(const JsonTree& json) {
    require(json.kind == JsonTree::Kind::string, json, "a string");
    return json.text;
  }

  static std::string text(const JsonTree& json) { return std::string(view(json)); }

  static std::span<const JsonTree> items(const JsonTree& json) {
    require(json.kind == JsonTree::Kind::array, json, "a list");
    return json.items;
  }

  static Op op(const JsonTree& json) {
    static constexpr std::array<std::string_view, 6> names = {
        "placeholder", "get_attr", "call_function", "call_method", "call_module", "output"};
    const auto* found = std::ranges::find(names, view(json));
    if (found == names.end()) {
      throw Error(ErrorCode::wrong_format, "the op {} is none of {}", quote(json.text),
                  fmt::join(names, ", "));
    }
    return static_cast<Op>(found - names.begin());
  }

  static SourcePosition source(const JsonTree& json) {
    const JsonFields fields(json, "\"src\"", {"file", "line", "ip"});
    const auto number = [&](std::string_view key) {
      const JsonTree* found = fields.find(key);
      if (!found) return std::int64_t{0};
      require(found->kind == JsonTree::Kind::integer, *found, "an integer");
      return found->number;
    };
    return {text(fields["file"]), number("line"), number("ip")};
  }

  static double real(const JsonTree& json) {
    const std::string digits = text(json);
    const char* const end = digits.data() + digits.size();
    double number = 0;
    const auto [stop, error] = std::from_chars(digits.data(), end, number);
    require(error == std::errc() && stop == end, json, R"(a double, such as "1e-05" or "inf")");
    return number;
  }

  NodeId reference(const JsonTree& json) const {
    const auto found = earlier_.nodes.find(view(json));
    if (found == earlier_.nodes.end()) {
      throw Error(ErrorCode::wrong_format, "no earlier line defines the node {}", quote(json.text));
    }
    return found->second;
  }

  std::vector<NodeId> references(const JsonTree& json) const {
    std::vector<NodeId> ids;
    for (const JsonTree& item : items(json)) ids.push_back(reference(item));
    return ids;
  }

  std::vector<Value> values(const JsonTree& json) const {
    std::vector<Value> all;
    all.reserve(json.items.size());
    for (const JsonTree& item : items(json)) all.push_back(value(item));
    return all;
  }

  Value result(const JsonTree& json) const {
    Sha256 hash;
    hash_json(json, hash);
    const Digest digest = hash.finish();
    const auto known = earlier_.results.find(digest);
    if (known != earlier_.results.end()) return known->second;
    return earlier_.results.emplace(digest, value(json)).first->second;
  }

  Value value(const JsonTree& json) const {
    switch (json.kind) {
      case JsonTree::Kind::null:
        return {};
      case JsonTree::Kind::boolean:
        return json.number != 0;
      case JsonTree::Kind::integer:
        return json.number;
      case JsonTree::Kind::big_integer:
        return Value::big_integer(std::string(json.text));
      case JsonTree::Kind::real:
        return std::bit_cast<double>(json.number);
      case JsonTree::Kind::string:
        return text(json);
      case JsonTree::Kind::array:
        return Value::list(values(json));
      case JsonTree::Kind::object:
        break;
    }
    if (std::ranges::count(json.items, "opaque", &JsonTree::key) > 0) return opaque(json);
    require(json.items.size() == 1, json, R"(a value: an object has one key, as in {"node": "x"})");
    return tagged(json.items.front());
  }

  Value tagged(const JsonTree& json) const {
    const std::string_view tag = json.key;
    if (tag == "node") return reference(json);
    if (tag == "tensor") return tensor(json);
    if (tag == "float") return real(json);
    if (tag == "tuple") return Value::tuple(values(json));
    if (tag == "dict") return dict(json);
    if (tag == "sym") return Value::symbol(text(json));
    if (tag == "dtype") return Value::dtype(text(json));
    if (tag == "device") return Value::device(text(json));
    if (tag == "layout") return Value::layout(text(json));
    if (tag == "memory_format") return Value::memory_format(text(json));
    if (tag == "ellipsis") {
      require(json.kind == JsonTree::Kind::boolean && json.number != 0, json, "true");
      return Value::ellipsis();
    }
    if (tag == "slice") {
      const std::vector<Value> parts = values(json);
      require(parts.size() == 3, json, "a start, a stop and a step");
      return Value::slice(parts[0], parts[1], parts[2]);
    }
    throw Error(ErrorCode::wrong_format, "{} is no kind of value", quote(tag));
  }

  Value dict(const JsonTree& json) const {
    std::vector<std::pair<Value, Value>> entries;
    for (const JsonTree& entry : items(json)) {
      require(entry.kind == JsonTree::Kind::array && entry.items.size() == 2, json,
              "a list of [key, value] pairs");
      entries.emplace_back(value(entry.items[0]), value(entry.items[1]));
    }
    return Value::dict(entries);
  }

  Value tensor(const JsonTree& json) const {
    const JsonFields fields(json, "a tensor",
                            {"dtype", "shape", "stride", "device", "requires_grad"});
    TensorMeta meta{.dtype = text(fields["dtype"]), .shape = values(fields["shape"])};
    if (const auto* stride = fields.find("stride")) meta.stride = values(*stride);
    if (const auto* device = fields.find("device")) meta.device = text(*device);
    if (const auto* grad = fields.find("requires_grad")) {
      require(grad->kind == JsonTree::Kind::boolean, *grad, "true or false");
      meta.requires_grad = grad->number != 0;
    }
    return meta;
  }

  static Value opaque(const JsonTree& json) {
    const JsonFields fields(json, "an opaque value", {"opaque", "digest"});
    const JsonTree* digest = fields.find("digest");
    if (!digest) return Value::opaque(text(fields["opaque"]));

    const std::string_view hex = view(*digest);
    Digest parsed;
    bool valid = hex.size() == 2 * parsed.bytes.size();
    for (std::size_t i = 0; valid && i < parsed.bytes.size(); ++i) {
      const char* const pair = &hex[2 * i];
      valid = std::from_chars(pair, pair + 2, parsed.bytes[i], 16).ptr == pair + 2;
    }
    require(valid, *digest, "64 hex digits");
    return Value::opaque(text(fields["opaque"]), parsed);
  }

  EarlierLines& earlier_;
};

}  // namespace

Node read_node(const JsonTree& line, EarlierLines& earlier) {
  return NodeReader(earlier).node(line);
}

}  // namespace preheat::detail
