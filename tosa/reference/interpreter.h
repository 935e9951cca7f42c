#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// Gives a node's results for a value of each of NodeView::inputs().
using NodeRunner =
    std::function<Result<std::vector<Tensor>>(const NodeView&, std::span<const Tensor>)>;

struct InterpreterOptions {
  // Called after each node of the outermost graph, with the share of the work done, from 0 to 1.
  std::function<void(double)> progress;
  // Called after each node of the outermost graph, with the values of its inputs and results.
  std::function<void(const NodeView&, std::span<const Tensor>, std::span<const Tensor>)> observer;
  NodeRunner run_shader;  // Without it, a custom shader is refused like any CUSTOM operator.
};

// Runs a verified graph with static shapes, as the pseudocode of TOSA 1.0.2 does. Each float
// operator computes in fp64 and rounds once. Variables start from their initial values.
// Data that breaks a REQUIRE gives Code::Undefined. The limits on memory, work and trips apply.
Result<std::vector<Tensor>> interpret(const Graph& graph, std::span<const Tensor> inputs,
                                      const InterpreterOptions& options = {});

// Runs one node that has no effects. `inputs` holds a value for each of NodeView::inputs().
Result<std::vector<Tensor>> evaluate(const NodeView& node, std::span<const Tensor> inputs);

// The same, but gives each result's elements before they are rounded to its type.
Result<std::vector<std::vector<double>>> evaluate_unrounded(const NodeView& node,
                                                            std::span<const Tensor> inputs);

// Roughly in proportion to the time that evaluate() takes, in elements read or written.
double estimated_work(const NodeView& node);

}  // namespace tosac
