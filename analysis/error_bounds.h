#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The specification's precision requirement for one result of one node.
struct ErrorBound {
  std::string rule;
  std::vector<double> expected;  // Computed in fp64, and not rounded.
  std::vector<double> allowed;   // Where it is not finite, only a NaN must match.
  double inward_factor = 1;      // Scales `allowed` on the side nearer zero.
};

Result<std::vector<ErrorBound>> error_bounds(const NodeView& node, std::span<const Tensor> inputs);

// The smallest and largest normal numbers of a floating-point type.
double normal_min(DType type);
double normal_max(DType type);

}  // namespace tosac
