#include "tosa/bodies.h"

#include <ranges>
#include <set>

namespace tosac {

void add_bodies(Graph& graph, Node& node, std::vector<Body> bodies) {
  std::set<ValueId> captured;
  for (const Body& body : bodies) captured.insert_range(std::views::keys(body.captured));
  for (const ValueId outer : captured) {
    const Value value = graph.value(outer);
    node.operands.push_back(outer);
    for (Body& body : bodies) {
      ValueId& inner = body.captured[outer];
      if (!inner.valid()) inner = body.graph.add_value(value.type, value.name);
      body.graph.inputs.push_back({value.name, inner});
    }
    if (node.op == Op::WhileLoop) {
      bodies[1].graph.outputs.push_back(bodies[1].graph.inputs.back());
      node.results.push_back(graph.add_value(value.type));
    }
  }
  for (Body& body : bodies) node.regions.push_back(std::move(body.graph));
}

}  // namespace tosac
