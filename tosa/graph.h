#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/id.h"
#include "tosa/op_table.h"
#include "tosa/tensor.h"

namespace tosac {

struct Value;
struct Node;
class Graph;
using ValueId = Id<Value>;
using NodeId = Id<Node>;  // A position in Graph::nodes, good until that list changes.

// A graph input, a constant or the result of a node.
struct Value {
  TensorType type;
  std::string name;
  std::optional<SharedBytes> data;  // Of a constant.
};

// CONST, CONST_SHAPE and VARIABLE are never nodes: they are constant values and Graph::variables.
struct Node {
  Op op = Op::Identity;
  std::vector<ValueId> operands;  // In the order of the op's row.
  std::vector<ValueId> results;
  // Then and else, or condition and body. A region sees only its own values, and the variables.
  std::vector<Graph> regions;
  std::string origin;  // The source location that the model gives. Rewrites keep it.
};

struct Port {
  std::string name;
  ValueId value;
};

struct Variable {
  std::string name;
  TensorType type;
  std::optional<Tensor> initial;
};

// Static single assignment, with nodes in an order that they can run in.
class Graph {
 public:
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Variable> variables;  // Only the outermost graph has any.

  // Adding a value invalidates references to the others, but never their ids.
  ValueId add_value(TensorType type, std::string name = {});
  ValueId add_input(TensorType type, std::string name);
  // Interned: equal constants get one id, which keeps the first name.
  ValueId add_constant(Tensor tensor, std::string name = {});

  [[nodiscard]] size_t value_count() const { return values_.size(); }
  [[nodiscard]] const Value& value(ValueId id) const { return values_[id.index]; }
  [[nodiscard]] const TensorType& type(ValueId id) const { return value(id).type; }
  [[nodiscard]] bool is_constant(ValueId id) const { return value(id).data.has_value(); }
  [[nodiscard]] Tensor constant(ValueId id) const;
  [[nodiscard]] const Node& node(NodeId id) const { return nodes[id.index]; }
  void set_shape(ValueId id, Shape shape);

 private:
  std::vector<Value> values_;
  // By a hash of the shape, then the bytes. Ordering them reads few, where hashing would read all.
  std::multimap<std::pair<size_t, std::string_view>, ValueId> constants_;
};

// Per value: the node that gives it, or an invalid id.
std::vector<NodeId> producers(const Graph& graph);
// Per value: how many operands and graph outputs it is.
std::vector<int> use_counts(const Graph& graph);

// Whether a RESCALE reads or writes this port's value as unsigned, directly or through operators
// that only move data. TOSA's own types have no sign, but VGF formats and .npy files do.
std::vector<bool> unsigned_inputs(const Graph& graph);
std::vector<bool> unsigned_outputs(const Graph& graph);

// Reads a node's operands by name. Asking for one that the op lacks is a broken invariant.
class NodeView {
 public:
  NodeView(const Graph& graph, const Node& node) : graph_(&graph), node_(&node) {}

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] Op op() const { return node_->op; }

  [[nodiscard]] bool has(Arg arg) const { return info(op()).position(arg).has_value(); }
  [[nodiscard]] ValueId operand(Arg arg) const;
  // The operands that are not attributes, in the specification's order.
  [[nodiscard]] std::span<const ValueId> inputs() const;
  [[nodiscard]] ValueId input(size_t position = 0) const { return inputs()[position]; }
  [[nodiscard]] std::span<const ValueId> list() const;
  [[nodiscard]] ValueId result(size_t position = 0) const { return node_->results[position]; }

  [[nodiscard]] const TensorType& type(Arg arg) const { return graph_->type(operand(arg)); }
  [[nodiscard]] const Shape& shape(Arg arg) const { return type(arg).shape; }
  [[nodiscard]] const TensorType& input_type(size_t position = 0) const {
    return graph_->type(input(position));
  }
  [[nodiscard]] const TensorType& result_type(size_t position = 0) const {
    return graph_->type(result(position));
  }

  [[nodiscard]] bool is_constant(Arg arg) const { return graph_->is_constant(operand(arg)); }
  [[nodiscard]] Tensor constant(Arg arg) const { return graph_->constant(operand(arg)); }
  [[nodiscard]] int64_t integer(Arg arg) const { return constant(arg).integer(0); }
  [[nodiscard]] std::vector<int64_t> integers(Arg arg) const { return constant(arg).integers(); }
  [[nodiscard]] bool flag(Arg arg) const { return integer(arg) != 0; }
  [[nodiscard]] std::string_view text(Arg arg) const;
  template <typename Enum>
  [[nodiscard]] Enum choice(Arg arg) const {
    return static_cast<Enum>(integer(arg));
  }

  // For messages: "CONV2D 'conv1' at model.py:12".
  [[nodiscard]] std::string describe() const;

 private:
  const Graph* graph_;
  const Node* node_;
};

}  // namespace tosac
