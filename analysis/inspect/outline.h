#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tosa/graph.h"

// A model of any format as operators and the tensors between them, with each constant folded into
// its users. The dump, the diff and the views all work on this. Names are as the file has them, so
// whatever shows one must escape it.
namespace tosac::inspect {

// An attribute, or a constant operand.
struct Property {
  enum class Role { Attribute, Weights, Bias, Scale, ZeroPoint, Constant };

  std::string name;  // "stride"
  Role role = Role::Attribute;
  // Short and printable: "[2,2]", or "int8[32,3,3,3] from -127 to 127". Without `data` or `reals`,
  // properties are equal if this is.
  std::string text;
  std::optional<Tensor> data;
  std::vector<double> reals;  // Of a scale, which stands for its multipliers and shifts.
  bool is_numeric = true;     // Not if `data` stands for a name.
};

// A tensor that is not constant.
struct Activation {
  std::string name;
  std::string dtype;  // "int8"
  Shape shape;
  int64_t size_bytes = 0;  // Zero if a dimension is unknown.

  [[nodiscard]] std::string type() const { return dtype + to_string(shape); }
};

// The activations that a branch, or a part of a loop, takes and gives.
struct Region {
  std::string name;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Operator {
  std::string type;  // "CONV2D", "aten::add.out" or "EthosUBackend"
  std::string name;
  std::string origin;
  std::vector<size_t> inputs;  // Activations.
  std::vector<size_t> outputs;
  std::vector<Property> properties;
  int64_t macs = 0;
  std::optional<size_t> parent;  // The operator in one of whose regions it lies,
  std::string region;            // and which: "then", "else", "cond" or "body".
  std::vector<Region> regions;   // Its own.

  // "CONV2D 'conv1'", or with the origin if it has no name. It is printable.
  [[nodiscard]] std::string label() const;
};

struct Terminal {
  std::string name;
  size_t activation = 0;
};

struct Outline {
  // In an order that they can run in, each followed by those of its regions. An activation has at
  // most one writer. One without any is an input, or else a constant output.
  std::vector<Operator> operators;
  std::vector<Activation> activations;
  std::vector<Terminal> inputs;
  std::vector<Terminal> outputs;
  std::map<size_t, std::string> constants;  // The text of each constant output, or a region's.
};

// The operators are numbered as check::TracedGraph numbers them. The outermost graph's values are
// the first activations, under their own indices, though none of its constants is used as one. A
// region's inputs are the activations that its operator takes.
Outline outline_of(const Graph& graph);

Property constant_property(std::string name, Property::Role role, const Tensor& data);
Property scale_property(std::string name, std::vector<double> reals);

// Zero if a dimension is unknown.
int64_t known_bytes(const TensorType& type);
// Of a node whose `arg` is constant. It reads the bits as unsigned if the node has that flag set.
int64_t zero_point_of(const NodeView& node, Arg arg, Arg is_unsigned);

}  // namespace tosac::inspect
