#pragma once

#include <cstdint>

#include "ethosu/simulator/machine.h"

namespace tosac::ethosu {

// What running it costs, in units of one multiply-accumulate. Refuses what would take too much
// memory.
Result<int64_t> simulation_cost(const Kernel& kernel);

// Reads all of the input, then writes the output. The kernel has a cost and only covered modes.
Result<> run_kernel(const Kernel& kernel, Machine& machine);

}  // namespace tosac::ethosu
