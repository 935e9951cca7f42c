#pragma once

#include "base/result.h"
#include "ethosu/simulator/program.h"

// What one operation must keep to, whatever comes before it: the limits of windows and blocks, the
// layout of the on-chip RAM, and alignment.
namespace tosac::ethosu::checks {

inline constexpr int64_t kBankBytes = 1024;
inline constexpr int kTableBanks = 2;

Result<> check_limits(const Kernel& kernel, const Accelerator& accelerator);
Result<> check_limits(const Dma& dma, const Accelerator& accelerator);

// Whether each output channel needs every input channel.
bool sums_channels(const Kernel& kernel);
// How many input channels the NPU fetches at a time.
int64_t ifm_block_depth(const Kernel& kernel);

}  // namespace tosac::ethosu::checks
