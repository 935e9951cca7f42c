#include "tosa/transforms/rewriter.h"

#include <iterator>

namespace tosac {

Rewriter::Rewriter(Graph& graph) : graph_(graph), replacements_(graph.value_count()) {
  for (size_t i = 0; i < replacements_.size(); ++i) replacements_[i] = ValueId(i);
}

bool Rewriter::run(Graph& graph, const Rule& rule) {
  Rewriter rewriter(graph);
  for (Node& node : graph.nodes) {
    for (ValueId& operand : node.operands) operand = rewriter.replacements_[operand.index];
    rewriter.node_ = &node;
    rewriter.dropped_ = false;
    rule(rewriter, NodeView(graph, node));
    if (!rewriter.dropped_) rewriter.keep(std::move(node));
  }
  for (Port& output : graph.outputs) output.value = rewriter.replacements_[output.value.index];
  graph.nodes.assign(std::move_iterator(rewriter.kept_.begin()),
                     std::move_iterator(rewriter.kept_.end()));
  return rewriter.changed_;
}

void Rewriter::keep(Node node) {
  kept_.push_back(std::move(node));
  producers_.resize(graph_.value_count());
  for (const ValueId result : kept_.back().results) producers_[result.index] = &kept_.back();
}

std::optional<NodeView> Rewriter::producer(ValueId value, Op op) const {
  const Node* node = value.index < producers_.size() ? producers_[value.index] : nullptr;
  if (node == nullptr || node->op != op) return std::nullopt;
  return NodeView(graph_, *node);
}

ValueId Rewriter::insert(Op op, std::vector<ValueId> operands, TensorType type, std::string name) {
  const ValueId result = graph_.add_value(std::move(type), std::move(name));
  keep({.op = op, .operands = std::move(operands), .results = {result}, .origin = node_->origin});
  changed_ = true;
  return result;
}

void Rewriter::set(Arg arg, ValueId value) {
  node_->operands[*info(node_->op).position(arg)] = value;
  changed_ = true;
}

void Rewriter::become(Op op, std::vector<ValueId> operands) {
  node_->op = op;
  node_->operands = std::move(operands);
  changed_ = true;
}

void Rewriter::replace_with(std::span<const ValueId> values) {
  CHECK(values.size() == node_->results.size());
  for (size_t i = 0; i < values.size(); ++i) replacements_[node_->results[i].index] = values[i];
  dropped_ = true;
  changed_ = true;
}

}  // namespace tosac
