#pragma once

#include <cstdint>
#include <vector>

#include "ethosu/simulator/program.h"
#include "ethosu/simulator/regions.h"

namespace tosac::ethosu {

// As read_weights, from a U85's streams in either format.
Result<std::vector<int16_t>> read_u85_weights(const Kernel& k, const Accelerator& accelerator,
                                              Regions& memory);

}  // namespace tosac::ethosu
