#pragma once

#include <span>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// Some nodes of a graph, as a graph of their own.
struct Subgraph {
  Graph graph;
  std::vector<ValueId> sources;  // The values of the whole graph that are its inputs.
};

// `nodes` must be in order, and `results` become the outputs. Every port gets a name.
Subgraph subgraph(const Graph& whole, std::span<const NodeId> nodes,
                  std::span<const ValueId> results);

}  // namespace tosac
