#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ethosu/simulator/program.h"
#include "ethosu/simulator/regions.h"

namespace tosac::ethosu {

// Values by [y][x][c].
template <typename T>
struct Plane {
  Extent extent;
  std::vector<T> values;

  // An axis of length 1 is broadcast.
  [[nodiscard]] const T* pixel(int64_t y, int64_t x) const {
    return &values[((extent.height == 1 ? 0 : y) * extent.width + (extent.width == 1 ? 0 : x)) *
                   extent.depth];
  }
};

// A chain passes one block at a time through its buffers. Here each holds a whole feature map.
struct ChainedMap {
  int buffer = 0;
  ElementType type;
  Plane<int64_t> plane;
};

// All that one operation can leave to another.
struct Machine {
  const Accelerator& accelerator;
  Regions memory;
  std::optional<ChainedMap> chain = {};             // After a kernel whose output is chained.
  std::optional<Plane<int64_t>> accumulators = {};  // After a kernel without an output.
  std::optional<bool> condition = {};               // After a kernel with one output value.
};

}  // namespace tosac::ethosu
