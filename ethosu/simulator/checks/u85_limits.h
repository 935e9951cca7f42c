#pragma once

#include "base/result.h"
#include "ethosu/simulator/program.h"

// What a U85's kernel must keep to besides the limits of every family.
namespace tosac::ethosu::checks {

Result<> check_u85_operands(const Kernel& kernel);
// A kernel that continues a chain has no block of its own, and so needs no such check.
Result<> check_u85_block(const Kernel& kernel, const Accelerator& accelerator);

// How many input channels a kernel that sums over them fetches at a time.
int64_t u85_summed_depth(const Kernel& kernel, const Accelerator& accelerator);

}  // namespace tosac::ethosu::checks
