#pragma once

#include <cstdint>
#include <vector>

#include "ethosu/executable.h"
#include "ethosu/simulator/program.h"

namespace tosac::ethosu {

struct RegionUse {
  // For each operation: the bytes that it touches, and those kept for a later one or as an output.
  // A tile counts from its first byte to its last, with any gaps.
  std::vector<int64_t> live_bytes;
  int64_t reach_bytes = 0;  // The end of the last byte in use.
};

RegionUse use_of_region(const Program& program, const Executable& executable, int region);

}  // namespace tosac::ethosu
