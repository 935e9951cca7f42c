#include "tosa/subgraph.h"

#include <map>

namespace tosac {

Subgraph subgraph(const Graph& whole, std::span<const NodeId> nodes,
                  std::span<const ValueId> results) {
  Subgraph part;
  std::map<ValueId, ValueId> copies;
  const auto port_name = [&](ValueId id) {
    const std::string& name = whole.value(id).name;
    return name.empty() ? fmt::format("value_{}", id.index) : name;
  };
  const auto copy_of = [&](ValueId id) {
    ValueId& copy = copies[id];
    if (copy.valid()) return copy;
    if (whole.is_constant(id)) return copy = part.graph.add_constant(whole.constant(id));
    part.sources.push_back(id);
    return copy = part.graph.add_input(whole.type(id), port_name(id));
  };
  for (const NodeId position : nodes) {
    Node node = whole.node(position);
    for (ValueId& operand : node.operands) operand = copy_of(operand);
    for (ValueId& result : node.results) {
      const ValueId id = result;
      result = copies[id] = part.graph.add_value(whole.type(id), whole.value(id).name);
    }
    part.graph.nodes.push_back(std::move(node));
  }
  for (const ValueId id : results) part.graph.outputs.push_back({port_name(id), copy_of(id)});
  return part;
}

}  // namespace tosac
