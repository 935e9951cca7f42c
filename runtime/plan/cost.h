#pragma once

#include "runtime/plan/schedule.h"

// Estimates of a kernel's time, in instructions. Those for software Vulkan were fitted to timings
// of lavapipe, and add a share of the time to compile. Those for GPUs come from counting alone.

namespace tosac::plan {

// With `as_if_large`, the layer is taken to fill any device and to repay any time spent compiling.
double estimate_cost(const Contraction& form, int64_t siblings, const Schedule& schedule,
                     const DeviceCaps& caps, bool as_if_large);
double estimate_cost(const Contraction& form, const MatrixTile& tile, bool as_if_large);

}  // namespace tosac::plan
