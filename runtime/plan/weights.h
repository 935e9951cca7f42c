#pragma once

#include <vector>

#include "runtime/plan/schedule.h"

namespace tosac::plan {

// Float arithmetic reads an int8 input from the top byte of a word, so its weights are this much
// smaller.
inline constexpr float kTopByte = 1 << 24;

// Constant weights, one word for each multiplication: raw elements where one takes several, and
// otherwise one weight less its zero point, as int32 or fp32.
struct WeightRows {
  // The batch and each axis's phase, then channel, tap and depth. Phases past the kernel share one
  // set of zeros.
  Shape shape;
  std::vector<uint32_t> words;
  // The rest is for integers. Per set and channel, the part of the sum that the input's zero point
  // gives, negated. A tap in the padding must therefore read that zero point, not 0.
  std::vector<int64_t> corrections;
  int64_t largest_weight = 0;  // In magnitude.
  int64_t largest_row = 0;     // The sum of a channel's magnitudes.

  [[nodiscard]] Shape sets() const { return {shape.begin(), shape.end() - 3}; }
};

WeightRows pack_rows(const Contraction& form, Arithmetic arithmetic);

// The same words in the order that a kernel reads them.
struct WeightTiles {
  // Block of sets, block of channels, looped tap, trip, product, unrolled tap, run of columns,
  // lane, column.
  Shape shape;
  std::vector<uint32_t> words;
};

WeightTiles pack_tiles(const WeightRows& rows, const Contraction& form, const Schedule& schedule);

}  // namespace tosac::plan
