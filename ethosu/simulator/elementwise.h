#pragma once

#include "ethosu/simulator/machine.h"

namespace tosac::ethosu {

Result<> run_elementwise(const Kernel& k, Machine& machine);

}  // namespace tosac::ethosu
