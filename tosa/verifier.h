#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// Checks structure, types, shapes, every ERROR_IF and the limits of level 8K. The first problem is
// the diagnostic and the others are its notes. The code is Unsupported if only limits are broken.
// Other code may trust a graph that has passed.
Result<> verify(const Graph& graph);

// Gives the inputs these shapes and infers every other shape again, whether it was unknown or fixed
// at another size. `graph` must have passed verify(), and passes it afterwards if this succeeds.
Result<> specialise(Graph& graph, std::span<const Shape> input_shapes);

// Whether the shape of every input and result is known.
bool is_static(const Graph& graph);

// The shapes that a node's operands give its results. None if the node is invalid.
std::vector<Shape> infer_shapes(const Graph& graph, const Node& node,
                                std::span<const Variable> variables);

// Appends a node, with results of type `result_dtype` and inferred shapes, and returns them.
// It is for operators with no regions. A failure leaves the nodes as they were.
Result<std::vector<ValueId>> append_node(Graph& graph, Op op, std::vector<ValueId> operands,
                                         DType result_dtype, std::string origin = {});

}  // namespace tosac
