#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <preheat/core/error.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/text.hpp>
#include <preheat/graph/value.hpp>

namespace preheat {

/// The kinds of node, as in `torch.fx`.
enum class Op : std::uint8_t {
  placeholder,  ///< An input of the graph. Inputs bind by position.
  get_attr,     ///< A weight or constant, named by the target.
  call_function,
  call_method,
  call_module,
  output,  ///< Its arguments are the graph's results.
};

/// Where a program made a node.
struct SourcePosition {
  std::string file{};
  std::int64_t line = 0;
  std::int64_t instruction = 0;
};

struct Node {
  std::string name{};  ///< For people: it has no meaning, and may be empty.
  Op op = Op::call_function;
  std::string target{};  ///< The operator. A placeholder's is only another name.
  std::vector<Value> args{};
  std::map<std::string, Value> kwargs{};
  Value out{};          ///< What is known of the result: as a rule, a `TensorMeta`.
  std::string state{};  ///< Stands for the global state: grad mode, default dtype and the like.
  std::vector<NodeId> mutates{};  ///< The inputs that the node changes in place.
  /// The inputs with which the result may share memory. A placeholder may name any earlier node.
  std::vector<NodeId> aliases{};
  std::optional<SourcePosition> source{};

  bool is_call() const noexcept {
    return op == Op::call_function || op == Op::call_method || op == Op::call_module;
  }
};

/// A program, as a list of nodes in the order that they run. A node uses only earlier nodes, and
/// does not change once it is added.
///
/// As with a standard container, many threads may read a graph, or one may change it.
class Graph {
 public:
  /// Appends a node. Throws an `Error`, and adds nothing, if the node uses one that is not in the
  /// graph, or writes or aliases one that is not among its inputs.
  NodeId add(Node node) {
    if (slots_.size() >= limits::graph_nodes) {
      throw Error(ErrorCode::limit_exceeded, "a graph holds at most {} nodes; split it",
                  detail::format_count(limits::graph_nodes));
    }
    const std::vector<NodeId> inputs = inputs_of(node);
    make_set(node.mutates);
    make_set(node.aliases);
    check(node, inputs);

    for_each_use(node, inputs, [&](NodeId used) { ++slots_[index_of(used)].uses; });
    nodes_.push_back(std::move(node));
    slots_.push_back({.first_input = inputs_.size(), .input_count = inputs.size()});
    inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
    ++size_;
    return static_cast<NodeId>(slots_.size() - 1);
  }

  /// Appends a placeholder.
  NodeId add_input(std::string name, Value out) {
    return add({.name = std::move(name), .op = Op::placeholder, .out = std::move(out)});
  }

  /// Appends the node that returns `results`, as a tuple.
  NodeId add_output(std::vector<Value> results) {
    return add({.name = "output",
                .op = Op::output,
                .target = "output",
                .args = {Value::tuple(std::move(results))}});
  }

  /// Removes a node. The others keep their ids. Throws an `Error` if one of them uses it.
  void erase(NodeId id) {
    const Node& node = (*this)[id];
    if (slots_[index_of(id)].uses > 0) {
      throw Error(ErrorCode::invalid_argument, "{} is in use; erase its users first", label(id));
    }
    for_each_use(node, inputs(id), [&](NodeId used) { --slots_[index_of(used)].uses; });
    nodes_[index_of(id)] = {};
    slots_[index_of(id)] = {.erased = true};
    --size_;
  }

  std::size_t size() const noexcept { return size_; }
  /// Every id is below this. It exceeds `size()` by the number of erased nodes.
  std::size_t id_limit() const noexcept { return slots_.size(); }

  bool contains(NodeId id) const noexcept {
    return index_of(id) < slots_.size() && !slots_[index_of(id)].erased;
  }

  /// The nodes, in order.
  std::vector<NodeId> ids() const {
    std::vector<NodeId> ids;
    ids.reserve(size_);
    for (std::uint32_t i = 0; i < slots_.size(); ++i) {
      if (!slots_[i].erased) ids.push_back(NodeId{i});
    }
    return ids;
  }

  /// Stays valid as nodes are added. This and the next throw an `Error` if there is no such
  /// node.
  const Node& operator[](NodeId id) const { return nodes_[checked_index(id)]; }

  /// The nodes in a node's arguments, with repeats: those in `args` from left to right, then those
  /// in `kwargs` by keyword. Valid until the next `add`.
  std::span<const NodeId> inputs(NodeId id) const {
    const Slot& slot = slots_[checked_index(id)];
    return std::span(inputs_).subspan(slot.first_input, slot.input_count);
  }

  /// What a message calls a node: its name in quotes, or else its id.
  std::string label(NodeId id) const {
    return contains(id) && !(*this)[id].name.empty() ? detail::quote((*this)[id].name)
                                                     : fmt::format("node {}", index_of(id));
  }

 private:
  struct Slot {
    std::size_t first_input = 0;
    std::size_t input_count = 0;
    std::size_t uses = 0;
    bool erased = false;
  };

  static std::vector<NodeId> inputs_of(const Node& node) {
    std::vector<NodeId> inputs;
    const auto note = [&](NodeId input) { inputs.push_back(input); };
    for (const Value& value : node.args) value.for_each_node(note);
    for (const auto& [keyword, value] : node.kwargs) value.for_each_node(note);
    return inputs;
  }

  static void make_set(std::vector<NodeId>& ids) {
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
  }

  template <class Visit>
  static void for_each_use(const Node& node, std::span<const NodeId> inputs, Visit visit) {
    std::ranges::for_each(inputs, visit);
    std::ranges::for_each(node.aliases, visit);
  }

  void check(const Node& node, std::vector<NodeId> inputs) const {
    const auto refuse = [&](std::string_view verb, NodeId other, std::string_view why) {
      throw Error(ErrorCode::invalid_argument, "{} {} {}, {}",
                  detail::quote(node.name.empty() ? node.target : node.name), verb, label(other),
                  why);
    };
    for_each_use(node, inputs, [&](NodeId used) {
      if (!contains(used)) refuse("uses", used, "which is not in the graph");
    });
    node.out.for_each_node([&](NodeId other) {
      refuse("describes its result by", other, "but only arguments can hold nodes");
    });

    make_set(inputs);
    const auto require_inputs = [&](std::string_view verb, const std::vector<NodeId>& others) {
      for (const NodeId other : others) {
        if (!std::ranges::binary_search(inputs, other)) {
          refuse(verb, other, "which is not among its inputs");
        }
      }
    };
    require_inputs("mutates", node.mutates);
    if (node.is_call()) require_inputs("aliases", node.aliases);
  }

  std::size_t checked_index(NodeId id) const {
    if (!contains(id))
      throw Error(ErrorCode::invalid_argument, "{} is not in the graph", label(id));
    return index_of(id);
  }

  std::deque<Node> nodes_;
  std::vector<Slot> slots_;
  std::vector<NodeId> inputs_;
  std::size_t size_ = 0;
};

}  // namespace preheat
