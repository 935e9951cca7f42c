#include <algorithm>

#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

// Selects an unsigned value's bits from its sign-extended form, or all bits of a signed one.
int64_t value_mask(DType dtype, bool is_unsigned) {
  return is_unsigned ? 2 * max_value(dtype) + 1 : -1;
}

Result<> check_scales(const Operation& op, const std::vector<int64_t>& multipliers,
                      const std::vector<int64_t>& shifts) {
  for (size_t c = 0; c < shifts.size(); ++c) {
    if (multipliers[c] < 0) {
      return op.undefined(c, "the multiplier is {}, but must not be negative", multipliers[c]);
    }
    if (shifts[c] < 2 || shifts[c] > 62) {
      return op.undefined(c, "the shift is {}, but must be from 2 to 62", shifts[c]);
    }
  }
  return {};
}

}  // namespace

// INEXACT_ROUND is done as SINGLE_ROUND, which meets its error bound.
Result<> run_rescale(Operation& op) {
  const std::vector<int64_t> multipliers = op.value(Arg::Multiplier).integers();
  const std::vector<int64_t> shifts = op.value(Arg::Shift).integers();
  TRY(check_scales(op, multipliers, shifts));

  const Elements in(op.values()[0]);
  Output& out = op.output();
  const bool scale32 = op.flag(Arg::Scale32);
  const bool double_round = op.choice<RoundingMode>(Arg::RoundingMode) == RoundingMode::Double;
  const bool unsigned_out = op.flag(Arg::OutputUnsigned);
  const int64_t in_mask = value_mask(op.input_type().dtype, op.flag(Arg::InputUnsigned));
  const int64_t out_mask = value_mask(out.dtype(), unsigned_out);
  const int64_t input_zp = op.value(Arg::InputZp).integer(0) & in_mask;
  const int64_t output_zp = op.value(Arg::OutputZp).integer(0) & out_mask;
  const int64_t low = unsigned_out ? 0 : min_value(out.dtype());
  const int64_t high = unsigned_out ? out_mask : max_value(out.dtype());

  size_t c = 0;
  for (int64_t i = 0; i < out.count(); ++i) {
    const int64_t value = (in.integer(i) & in_mask) - input_zp;
    const int64_t half = int64_t{1} << (shifts[c] - 1);
    if (scale32 && (value < -half || value >= half)) {
      return op.undefined(i, "the input less input_zp is {}, but a shift of {} needs {} to {}",
                          value, shifts[c], -half, half - 1);
    }
    int64_t round = half;
    if (double_round && shifts[c] > 31) round += value >= 0 ? 1 << 30 : -(1 << 30);
    const int64_t scaled = (value * multipliers[c] + round) >> shifts[c];
    const int64_t result = scaled + output_zp;
    if (std::min(scaled, result) < INT32_MIN || std::max(scaled, result) > INT32_MAX) {
      return op.undefined(i, "{} scales to {}, which must fit int32, also with output_zp {} added",
                          value, scaled, output_zp);
    }
    out.set_integer(i, std::clamp(result, low, high));
    if (++c == shifts.size()) c = 0;
  }
  return {};
}

}  // namespace tosac::reference
