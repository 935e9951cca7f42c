#pragma once

#include "runtime/plan/kernel.h"

// Each operator has one lowering, which gives the element of its result at `at`, and knows nothing
// of the kernel that it lands in.

namespace tosac::plan {

Expr lower_elementwise(Kernel& kernel, const NodeView& node, const Coord& at);
Expr lower_view(Kernel& kernel, const NodeView& node, const Coord& at);
Expr lower_sample(Kernel& kernel, const NodeView& node, const Coord& at);
Expr lower_reduction(Kernel& kernel, const NodeView& node, const Coord& at);
// How many terms each element of a reduction or a pool has.
int64_t fold_length(const NodeView& node);

// Of two numbers, Int or Float, under the node's nan_mode.
Expr maximum(const NodeView& node, Expr a, Expr b);
Expr minimum(const NodeView& node, Expr a, Expr b);

// The specification's apply_scale_32.
Expr scale_32(Expr value, Expr multiplier, Expr shift, bool double_round);

inline Expr saturate(Expr value, DType type) {
  return clamp(value, min_value(type), max_value(type));
}

}  // namespace tosac::plan
