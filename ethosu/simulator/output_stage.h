#pragma once

#include <functional>
#include <span>

#include "ethosu/simulator/machine.h"

namespace tosac::ethosu {

// Given an output pixel's y and x, updates its accumulators, one for each channel.
using PixelFunction = std::function<void(int64_t, int64_t, std::span<int64_t>)>;

// Otherwise the whole output is computed before any of it is stored.
inline bool is_written_by_rows(const Kernel& k) {
  return k.ofm.in_memory() && k.transpose == u85::Transpose::Hwc && k.reverse == u85::Reverse::None;
}

// Takes each pixel from its first accumulators (`reset`, unless the kernel says otherwise) through
// `compute`, bias, scale, zero point, clamp and table, to wherever the OFM is stored.
Result<> produce_output(const Kernel& k, Machine& machine, const PixelFunction& compute,
                        int64_t reset = 0);

}  // namespace tosac::ethosu
