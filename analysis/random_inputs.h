#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

struct RandomInputs {
  std::vector<Tensor> tensors;
  // Per input, the class of data and why, such as "uniform from 0 to 9 (GATHER indices)".
  std::vector<std::string> descriptions;
};

// Data that meets the preconditions of the operators that read it, for a graph with static shapes.
// A seed gives the same data on every machine.
RandomInputs random_inputs(const Graph& graph, uint64_t seed);

}  // namespace tosac
