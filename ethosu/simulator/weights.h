#pragma once

#include <cstdint>
#include <vector>

#include "ethosu/simulator/program.h"
#include "ethosu/simulator/regions.h"

namespace tosac::ethosu {

// A convolution's weights by [output][y][x][input], a depthwise one's by [y][x][channel]. Each
// core's stream must hold exactly as many as the hardware takes, with zeros for padding.
Result<std::vector<int16_t>> read_weights(const Kernel& kernel, const Accelerator& accelerator,
                                          Regions& memory);

struct Record {
  int64_t bias = 0;
  Scale scale;
};

// One per output channel.
Result<std::vector<Record>> read_records(const Kernel& kernel, Regions& memory);

}  // namespace tosac::ethosu
