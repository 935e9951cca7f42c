#pragma once

#include <cstdint>

#include "tosa/types.h"

// The VkFormat of a tensor that is bound to a graph.
namespace tosac::spirv {

// `is_unsigned` matters only to integers of 8 to 32 bits.
uint32_t format_of(DType dtype, bool is_unsigned = false);

}  // namespace tosac::spirv
