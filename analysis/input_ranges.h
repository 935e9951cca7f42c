#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// What the users of a value need of it.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  std::string reason;        // Empty if any value of the type will do.
  bool nonzero = false;      // Only asked of a graph input.
  int64_t distinct_run = 1;  // No value repeats within each run of this many elements.
};

// Per graph input. Each precondition is carried back through the operators that lead to it, as far
// as their shape and constants allow, so a model can still turn out undefined for such inputs.
std::vector<Range> input_ranges(const Graph& graph);

}  // namespace tosac
