#pragma once

#include <vector>

#include "runtime/plan/schedule.h"

namespace tosac::plan {

// Constant weights, one word for each multiplication, in the order that a kernel reads them.
struct PackedWeights {
  // Batch, each axis's phase, block of channels, looped tap, depth trip, unrolled tap, product
  // within the trip, channel within the block. Phases past the kernel share one entry of zeros.
  Shape shape;
  // Four raw bytes for Dot4. Otherwise one weight less its zero point, as int32 or fp32.
  Tensor words;
  // For integers, per block and channel: the part of the sum that the input's zero point gives,
  // negated. A tap in the padding must therefore read that zero point, not 0.
  std::vector<int64_t> corrections;
};

PackedWeights pack_weights(const Graph& graph, const Contraction& form, const Schedule& schedule);

// A bound on the magnitude of every partial sum of an int8 contraction.
int64_t largest_sum(const Graph& graph, const Contraction& form);

}  // namespace tosac::plan
