#pragma once

#include <map>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// A region as files give it, which may use the values around it.
struct Body {
  Graph graph;
  std::map<ValueId, ValueId> captured;  // From a value of the block around it, to its own.
};

// In the graph a region sees only its own values. So what either body takes from the block around
// it becomes one more input of both, which a loop carries unchanged.
void add_bodies(Graph& graph, Node& node, std::vector<Body> bodies);

}  // namespace tosac
