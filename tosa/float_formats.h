#pragma once

#include <cstdint>

#include "tosa/types.h"

namespace tosac {

double decode_float(DType type, uint32_t bits);

// Rounds to nearest, ties to even, and keeps subnormals. Overflow gives infinity, or NaN in
// fp8e4m3, which has no infinity.
uint32_t encode_float(DType type, double value);

}  // namespace tosac
