#include "tosa/graph.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/text.h"

namespace tosac {
namespace {

bool moves_data(Op op) { return op == Op::Identity || info(op).fusion == Fusion::View; }

std::vector<bool> marked_ports(const std::vector<Port>& ports, const std::vector<bool>& marked) {
  std::vector<bool> flags(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) flags[i] = marked[ports[i].value.index];
  return flags;
}

}  // namespace

ValueId Graph::add_value(TensorType type, std::string name) {
  values_.push_back({std::move(type), std::move(name)});
  return ValueId(values_.size() - 1);
}

ValueId Graph::add_input(TensorType type, std::string name) {
  const ValueId id = add_value(std::move(type), name);
  inputs.push_back({std::move(name), id});
  return id;
}

ValueId Graph::add_constant(Tensor tensor, std::string name) {
  CHECK(is_static(tensor.type.shape) && std::ssize(tensor.data.view()) == tensor.type.size_bytes());
  const std::pair key = {std::hash<std::string_view>()(text_of(bytes_of(tensor.type.shape))),
                         text_of(tensor.data.view())};
  for (auto [same, end] = constants_.equal_range(key); same != end; ++same) {
    if (type(same->second) == tensor.type) return same->second;
  }
  const ValueId id = add_value(std::move(tensor.type), std::move(name));
  values_.back().data = std::move(tensor.data);
  constants_.emplace(key, id);
  return id;
}

Tensor Graph::constant(ValueId id) const {
  CHECK(is_constant(id));
  return {type(id), *value(id).data};
}

void Graph::set_shape(ValueId id, Shape shape) {
  CHECK(!is_constant(id));
  values_[id.index].type.shape = std::move(shape);
}

std::vector<NodeId> producers(const Graph& graph) {
  std::vector<NodeId> producer(graph.value_count());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const ValueId result : graph.nodes[i].results) producer[result.index] = NodeId(i);
  }
  return producer;
}

std::vector<int> use_counts(const Graph& graph) {
  std::vector<int> counts(graph.value_count());
  for (const Node& node : graph.nodes) {
    for (const ValueId operand : node.operands) ++counts[operand.index];
  }
  for (const Port& output : graph.outputs) ++counts[output.value.index];
  return counts;
}

std::vector<bool> unsigned_inputs(const Graph& graph) {
  std::vector<bool> marked(graph.value_count());
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const NodeView view(graph, node);
    if (node.op == Op::Rescale && view.flag(Arg::InputUnsigned)) marked[view.input().index] = true;
    if (moves_data(node.op) && marked[view.result().index]) {
      for (const ValueId input : view.inputs()) marked[input.index] = true;
    }
  }
  return marked_ports(graph.inputs, marked);
}

std::vector<bool> unsigned_outputs(const Graph& graph) {
  std::vector<bool> marked(graph.value_count());
  for (const Node& node : graph.nodes) {
    const NodeView view(graph, node);
    if (node.op == Op::Rescale) marked[view.result().index] = view.flag(Arg::OutputUnsigned);
    if (moves_data(node.op)) marked[view.result().index] = marked[view.input().index];
  }
  return marked_ports(graph.outputs, marked);
}

ValueId NodeView::operand(Arg arg) const {
  const auto position = info(op()).position(arg);
  CHECK(position && *position < node_->operands.size());
  return node_->operands[*position];
}

std::span<const ValueId> NodeView::inputs() const {
  return std::span(node_->operands).subspan(info(op()).attribute_count());
}

std::span<const ValueId> NodeView::list() const {
  CHECK(info(op()).has_list());
  return std::span(node_->operands).subspan(info(op()).operands.size() - 1);
}

std::string_view NodeView::text(Arg arg) const {
  CHECK(is_constant(arg));
  return text_of(graph_->value(operand(arg)).data->view());
}

std::string NodeView::describe() const {
  std::string text(info(op()).name);
  const bool has_result = !node_->results.empty() && result().index < graph_->value_count();
  if (has_result && !graph_->value(result()).name.empty()) {
    text += " " + quote(graph_->value(result()).name);
  }
  if (!node_->origin.empty()) text += " at " + excerpt(node_->origin);
  return text;
}

}  // namespace tosac
