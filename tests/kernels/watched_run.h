#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/plan/plan.h"
#include "tosa/graph.h"

namespace tosac {

// Runs a plan with two checks that do not rest on the planner's own bounds. Each load and store of
// its GLSL is compared with the binding that it names, and every output and scratch buffer lies
// between guard bytes. Returns what either check found.
std::vector<std::string> strays_of(plan::Plan plan, const Graph& graph,
                                   std::span<const Tensor> inputs);

}  // namespace tosac
