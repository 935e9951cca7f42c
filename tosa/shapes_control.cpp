// Shape functions of control flow, variables and custom operators.

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "tosa/inference.h"
#include "tosa/shape_functions.h"

namespace tosac {
namespace {

using Types = std::vector<TensorType>;

Types types_of(const Graph& graph, std::span<const ValueId> values) {
  Types types;
  for (const ValueId value : values) types.push_back(graph.type(value));
  return types;
}

Types types_of(const Graph& graph, const std::vector<Port>& ports) {
  Types types;
  for (const Port& port : ports) types.push_back(graph.type(port.value));
  return types;
}

bool matches(const TensorType& a, const TensorType& b) {
  return a.dtype == b.dtype && compatible(a.shape, b.shape);
}

void require_match(Inference& node, std::string_view name, const Types& types,
                   std::string_view other_name, const Types& other) {
  node.require(std::ranges::equal(types, other, matches), "{} are ({}), but {} are ({})", name,
               fmt::join(types, ", "), other_name, fmt::join(other, ", "));
}

bool is_condition(const TensorType& type) {
  return type.dtype == DType::Bool && compatible(type.shape, Shape(type.rank(), 1));
}

// The results take their shapes from `source`, and must already have its element types.
void pass_on(Inference& node, std::string_view name, const Types& source) {
  const Types results = types_of(node.graph(), node.node().results);
  node.require(std::ranges::equal(source, results, {}, &TensorType::dtype, &TensorType::dtype),
               "{} are ({}), but the results are ({})", name, fmt::join(source, ", "),
               fmt::join(results, ", "));
  for (const TensorType& type : source) node.add_result(type.shape);
}

const Variable* find_variable(Inference& node) {
  const Variable* found = node.variable(node.text(Arg::Name));
  node.require(found != nullptr, "there is no variable {}", quote(node.text(Arg::Name)));
  return found;
}

}  // namespace

void infer_cond_if(Inference& node) {
  node.require(is_condition(node.type(Arg::Condition)),
               "condition is {}, but must have one element", node.type(Arg::Condition));
  const Types inputs = types_of(node.graph(), node.list());
  const Graph& then_graph = node.node().regions[0];
  const Graph& else_graph = node.node().regions[1];
  const Types outputs = types_of(then_graph, then_graph.outputs);
  require_match(node, "the inputs", inputs, "then_graph's",
                types_of(then_graph, then_graph.inputs));
  require_match(node, "the inputs", inputs, "else_graph's",
                types_of(else_graph, else_graph.inputs));
  require_match(node, "then_graph's outputs", outputs, "else_graph's",
                types_of(else_graph, else_graph.outputs));
  pass_on(node, "then_graph's outputs", outputs);
}

void infer_while_loop(Inference& node) {
  const Types carried = types_of(node.graph(), node.list());
  const Graph& condition = node.node().regions[0];
  const Graph& body = node.node().regions[1];
  require_match(node, "the inputs", carried, "cond_graph's", types_of(condition, condition.inputs));
  require_match(node, "the inputs", carried, "body_graph's", types_of(body, body.inputs));
  require_match(node, "the inputs", carried, "body_graph's outputs", types_of(body, body.outputs));
  const Types verdict = types_of(condition, condition.outputs);
  node.require(verdict.size() == 1 && is_condition(verdict[0]),
               "cond_graph gives ({}), but must give one bool", fmt::join(verdict, ", "));
  pass_on(node, "the inputs", carried);
}

void infer_variable_read(Inference& node) {
  if (const Variable* variable = find_variable(node)) {
    pass_on(node, "the variable's contents", {variable->type});
  }
}

void infer_variable_write(Inference& node) {
  if (const Variable* variable = find_variable(node)) {
    node.require(matches(node.input_type(), variable->type), "input1 is {}, but variable {} is {}",
                 node.input_type(), quote(variable->name), variable->type);
  }
}

void infer_custom(Inference& node) {
  for (const ValueId result : node.node().results) node.add_result(node.graph().type(result).shape);
}

void infer_declaration(Inference& node) {
  node.require(false, "it declares a value, and cannot be a node");
}

}  // namespace tosac
