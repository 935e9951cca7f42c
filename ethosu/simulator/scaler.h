#pragma once

#include <algorithm>
#include <cstdint>

#include "ethosu/simulator/program.h"

namespace tosac::ethosu {

__extension__ using Wide = __int128;

// Multiplies, rounds and shifts.
class Scaler {
 public:
  Scaler(Scale scale, RoundingRule rule) : multiplier_(scale.multiplier), shift_(scale.shift) {
    const uint64_t half = (uint64_t{1} << shift_) >> 1;
    const uint64_t first = shift_ > rule.double_bit ? uint64_t{1} << (rule.double_bit - 1) : 0;
    switch (rule.mode) {
      case u85::Rounding::DoubleSymmetric: nudges_ = {half + first, half - first}; break;
      case u85::Rounding::Natural: nudges_ = {half, half}; break;
      case u85::Rounding::DoubleAsymmetric: nudges_ = {half + first, half + first}; break;
      case u85::Rounding::Symmetric: nudges_ = {half, half == 0 ? 0 : half - 1}; break;
      case u85::Rounding::TowardZero: nudges_ = {0, (uint64_t{1} << shift_) - 1}; break;
      case u85::Rounding::TowardLower: break;
    }
  }

  int64_t operator()(int64_t value) const {
    const Wide result = (Wide{value} * multiplier_ + nudges_[value < 0 ? 1 : 0]) >> (shift_ & 63);
    const auto low = static_cast<int64_t>(result);
    // What does not fit must still saturate, and leave room for a zero point.
    if (low != result) return value < 0 ? INT64_MIN / 2 : INT64_MAX / 2;
    return std::clamp(low, INT64_MIN / 2, INT64_MAX / 2 + 1);
  }

 private:
  int64_t multiplier_;
  int shift_;
  std::array<uint64_t, 2> nudges_ = {};  // For values from zero up, and for those below.
};

inline bool is_one(Scale scale) { return scale.multiplier == uint64_t{1} << scale.shift; }

}  // namespace tosac::ethosu
