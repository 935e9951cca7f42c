#pragma once

#include <cstdint>

#include "ethosu/accelerator.h"

namespace tosac::ethosu::compiler {

// All that lowering needs to know of an NPU. The defaults are those of the U55 and U65.
struct Abilities {
  int sum_bits = 40;                // Of a convolution of int16.
  int64_t truth = 1;                // How a true bool is stored between the ports.
  int64_t longest_reduction = 256;  // That one pool takes, along a row.

  // Pools.
  bool has_sum_pool = false;    // Its average then always divides, and is exact with padding too.
  bool pools_uint16 = true;     // Or else only elementwise operations read it.
  bool pools_sums = false;      // It copies and scales 32 and 48 bits, and by channel too.
  bool has_reductions = false;  // The least, the greatest of int32, and the greatest's position.

  // Elementwise operations.
  int scalar_bytes = 2;          // Of an operand that a register can hold.
  bool scales_freely = false;    // Each narrow operand, and a result of 32 bits.
  bool has_logic = false;        // Comparisons, bitwise operators, division and narrow shifts.
  bool has_wide_tables = false;  // From int16 to int32.

  // It can transpose an output, or reverse one axis of it, but has no negative strides.
  bool turns_output = false;
  bool resizes = false;
  bool multiplies_tensors = false;  // A feature map can be a convolution's weights.
  bool has_indexed_dma = false;
};

constexpr Abilities abilities_of(Family family) {
  if (family != Family::U85) return {};
  return {.sum_bits = 48,
          .truth = -1,
          .longest_reduction = 65536,
          .has_sum_pool = true,
          .pools_uint16 = false,
          .pools_sums = true,
          .has_reductions = true,
          .scalar_bytes = 4,
          .scales_freely = true,
          .has_logic = true,
          .has_wide_tables = true,
          .turns_output = true,
          .resizes = true,
          .multiplies_tensors = true,
          .has_indexed_dma = true};
}

}  // namespace tosac::ethosu::compiler
