#pragma once

#include <functional>
#include <optional>
#include <span>

#include "tosa/graph.h"

// Graphs that a model could become, to be compiled for their cycles. Their results mean nothing.
namespace tosac::check {

// A legalised graph in int8, with the RESCALEs and TABLEs that a quantiser would add. Nothing if an
// operator has no such form.
std::optional<Graph> as_if_quantised(const Graph& graph);

// Without some nodes: what reads one's result reads a tensor of the same type that it came from.
// Nothing if there is no such tensor.
std::optional<Graph> bypassed(Graph graph, const std::function<bool(const Node&)>& is_dropped);

// Some nodes, in order, as a graph whose outputs are all that the rest of `graph` needs of them.
Graph excerpt_of(const Graph& graph, std::span<const NodeId> nodes);
// The same, for one of many. `uses` is the graph's use_counts().
Graph excerpt_of(const Graph& graph, std::span<const NodeId> nodes, std::span<const int> uses);

}  // namespace tosac::check
