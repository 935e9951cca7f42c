#include "ethosu/compiler/operands.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

namespace tosac::ethosu::compiler {
namespace {

// The operand that is not scaled by 32 bits is always shifted by so much.
Scale fixed_scale(DType dtype) { return {1U << (dtype == DType::Int8 ? 19 : 14), 0}; }

double real_of(Scale scale) { return std::ldexp(scale.multiplier, -scale.shift); }

std::optional<Scale> nearest_scale(double real) {
  int exponent = 0;
  const double multiplier = std::round(std::ldexp(std::frexp(real, &exponent), 31));
  const int shift = 31 - exponent;
  if (shift < 0 || shift > 62) return std::nullopt;
  return Scale{static_cast<uint32_t>(std::min<double>(multiplier, INT32_MAX)), shift};
}

int64_t scaled(int64_t value, Scale scale, Rounding rounding = Rounding::Natural) {
  int64_t round = (int64_t{1} << scale.shift) / 2;
  if (rounding == Rounding::Double && scale.shift > 31) round += value < 0 ? -(1 << 30) : 1 << 30;
  return (value * scale.multiplier + round) >> scale.shift;
}

std::vector<int64_t> every_operand(const Prologue& prologue) {
  return {std::from_range,
          std::views::iota(INT8_MIN, INT8_MAX + 1) | std::views::transform([&](int64_t value) {
            return scaled(value - prologue.zero_point, prologue.scale);
          })};
}

// The multiples of about `step` that are nearest to `values` allow only a narrow range of steps.
std::optional<Scale> common_step(const std::set<int64_t>& values, double step) {
  double lowest = 0;
  double highest = INFINITY;
  for (const int64_t value : values) {
    const auto magnitude = static_cast<double>(std::abs(value));
    const double count = std::round(magnitude / step);
    if (count == 0) continue;
    lowest = std::max(lowest, (magnitude - 0.5) / count);
    highest = std::min(highest, (magnitude + 0.5) / count);
  }
  if (lowest > highest || std::isinf(highest)) return std::nullopt;
  return nearest_scale((lowest + highest) / 2);
}

int64_t steps_in(int64_t value, Scale scale) {
  return std::llround(static_cast<double>(value) / real_of(scale));
}

// With the zero point that lets `dtype` hold them all, if there is one.
std::optional<Prologue> prologue_for(const std::set<int64_t>& values, Scale scale, DType dtype) {
  const int64_t widest = dtype == DType::Int8 ? INT8_MAX : 0;
  const int64_t lowest =
      std::max(min_value(dtype) - steps_in(*values.begin(), scale), widest > 0 ? ~widest : 0);
  const int64_t highest = std::min(max_value(dtype) - steps_in(*values.rbegin(), scale), widest);
  const auto is_exact = [&](int64_t value) {
    return scaled(steps_in(value, scale), scale) == value;
  };
  if (lowest > highest || !std::ranges::all_of(values, is_exact)) return std::nullopt;
  return Prologue{.zero_point = std::clamp<int64_t>(0, lowest, highest), .scale = scale};
}

}  // namespace

std::optional<OperandScaling> operand_scaling(DType dtype, const Prologue& a, const Prologue& b) {
  if (a.scale == b.scale && a.scale.shift == 0 && a.scale.multiplier <= INT16_MAX) {
    return OperandScaling::Both16;
  }
  const Scale fixed = fixed_scale(dtype);
  const auto is_smaller = [&](Scale scale) {
    return scale == fixed || uint64_t{scale.multiplier} >> scale.shift < fixed.multiplier;
  };
  if (b.scale == fixed && is_smaller(a.scale)) return OperandScaling::First32;
  if (a.scale == fixed && is_smaller(b.scale)) return OperandScaling::Second32;
  return std::nullopt;
}

bool refit_scales(bool is_difference, Prologue& a, Prologue& b, Epilogue& epilogue) {
  const Scale fixed = fixed_scale(DType::Int8);
  const double larger = std::max(real_of(a.scale), real_of(b.scale));
  // Beyond that, the sums would leave 32 bits.
  if (a.rounding != Rounding::Natural || b.rounding != Rounding::Natural || larger == 0 ||
      larger > 4 * real_of(fixed)) {
    return false;
  }
  const double gain = real_of(fixed) / larger;
  const auto refitted = [&](Scale scale) {
    return real_of(scale) == larger ? fixed : nearest_scale(real_of(scale) * gain);
  };
  const std::optional<Scale> scales[] = {refitted(a.scale), refitted(b.scale),
                                         nearest_scale(real_of(epilogue.scales[0]) / gain)};
  if (!scales[0] || !scales[1] || !scales[2]) return false;
  const Prologue new_a = {.zero_point = a.zero_point, .scale = *scales[0]};
  const Prologue new_b = {.zero_point = b.zero_point, .scale = *scales[1]};
  if (!operand_scaling(DType::Int8, new_a, new_b)) return false;

  const std::vector<int64_t> firsts[] = {every_operand(a), every_operand(new_a)};
  const std::vector<int64_t> seconds[] = {every_operand(b), every_operand(new_b)};
  const int64_t sign = is_difference ? -1 : 1;
  for (size_t i = 0; i < firsts[0].size(); ++i) {
    for (size_t j = 0; j < seconds[0].size(); ++j) {
      if (scaled(firsts[0][i] + sign * seconds[0][j], epilogue.scales[0], epilogue.rounding) !=
          scaled(firsts[1][i] + sign * seconds[1][j], *scales[2])) {
        return false;
      }
    }
  }
  a = new_a;
  b = new_b;
  epilogue.scales = {*scales[2]};
  epilogue.rounding = Rounding::Natural;
  return true;
}

std::vector<NarrowConstant> narrow_forms(const Tensor& wide, DType dtype) {
  const std::vector<int64_t> elements = wide.integers();
  std::set<int64_t> values;
  int64_t divisor = 0;
  for (const int64_t element : elements) {
    if (values.insert(element).second) divisor = std::gcd(divisor, element);
    if (std::ssize(values) > 2 * (max_value(dtype) + 1)) return {};
  }
  std::vector<NarrowConstant> forms;
  const auto add = [&](std::optional<Scale> scale) {
    const auto prologue = scale ? prologue_for(values, *scale, dtype) : std::nullopt;
    if (!prologue) return false;
    const auto narrow = std::views::transform(
        elements, [&](int64_t value) { return steps_in(value, *scale) + prologue->zero_point; });
    forms.push_back(
        {integer_tensor({dtype, wide.type.shape}, {std::from_range, narrow}), *prologue});
    return true;
  };
  add(Scale());
  add(fixed_scale(dtype));
  if (divisor > 1 && divisor <= INT32_MAX) add(Scale{static_cast<uint32_t>(divisor), 0});
  // The finest step that fits, of those that an int8 could have had.
  const auto largest = static_cast<double>(std::max(-*values.begin(), *values.rbegin()));
  for (int steps = UINT8_MAX; steps > 0 && largest > 0 && std::ssize(values) <= 256; --steps) {
    if (add(common_step(values, largest / steps))) break;
  }
  return forms;
}

}  // namespace tosac::ethosu::compiler
