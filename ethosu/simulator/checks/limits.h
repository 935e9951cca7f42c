#pragma once

#include "base/result.h"
#include "ethosu/simulator/program.h"

// What one operation must keep to, whatever comes before it: the limits of windows and blocks, the
// layout of the on-chip RAM, and alignment.
namespace tosac::ethosu::checks {

Result<> check_limits(const Kernel& kernel, const Accelerator& accelerator);
Result<> check_limits(const Dma& dma, const Accelerator& accelerator);

Result<> check_multiple(std::string_view owner, std::string_view what, int64_t value,
                        int64_t multiple);

// How many input channels the NPU fetches at a time.
int64_t ifm_block_depth(const Kernel& kernel, const Accelerator& accelerator);
// The rows or columns that it fetches at a time for so many outputs.
int64_t fetched_length(const Kernel& kernel, Window window, int64_t outputs);
// Along each axis, before any transposition.
Extent block_counts(const Kernel& kernel);

}  // namespace tosac::ethosu::checks
