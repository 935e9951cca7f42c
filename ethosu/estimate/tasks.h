#pragma once

#include "ethosu/simulator/program.h"
#include "ethosu/system.h"
#include "ethosu/timing/cost.h"

// Decoded operations in the terms that ethosu/timing prices.
namespace tosac::ethosu {

timing::Cost cost_of(const Kernel& kernel, const System& system, const timing::Machine& machine);
timing::Cost cost_of(const Dma& dma, const System& system, const timing::Machine& machine);

}  // namespace tosac::ethosu
