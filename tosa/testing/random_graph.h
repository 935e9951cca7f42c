#pragma once

#include <cstdint>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

struct RandomGraph {
  Graph graph;
  std::vector<Tensor> inputs;
};

// A valid graph of small integer and bool tensors, with inputs for which its results are defined
// and varied. Each step adds an operator or a pattern, such as CONV2D, RESCALE and CLAMP.
RandomGraph random_graph(uint64_t seed, int steps = 6);

}  // namespace tosac
