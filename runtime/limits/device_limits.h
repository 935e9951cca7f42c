#pragma once

#include <cstdint>

#include "base/result.h"
#include "runtime/device.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {

// The rates of shaders that do nothing else, in billions per second.
struct DeviceLimits {
  double int8_gmacs = 0;  // The best of the ways in which the device can multiply int8 exactly.
  double fp32_gmacs = 0;
  double copy_gbytes = 0;  // Read and written, together.
};

// Runs each probe for some tens of milliseconds, and fails if one gives a wrong result.
Result<DeviceLimits> measure_limits(const Device& device);

int64_t bound_bytes(const plan::Dispatch& dispatch);

// The larger of the dispatch's shares of the multiply-add limit for its type and of the copy limit.
double share_of_limit(const plan::Dispatch& dispatch, double ms, const DeviceLimits& limits);

}  // namespace tosac::runtime
