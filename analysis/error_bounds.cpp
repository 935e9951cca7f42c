#include "analysis/error_bounds.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tosa/float_formats.h"
#include "tosa/reference/interpreter.h"

namespace tosac {
namespace {

using Inputs = std::span<const Tensor>;
using Reals = std::vector<double>;

int fraction_bits(DType type) { return info(type).fraction_bits; }

double ulp(DType type, double value) {
  if (!std::isnormal(value)) return 0;
  const double binade = std::max(std::ldexp(1.0, std::ilogb(value)), normal_min(type));
  return std::ldexp(binade, -fraction_bits(type));
}

// The specification's calcAbsErrorBound.
double scaled_bound(DType type, double magnitude, double factor, double least = 0,
                    int bits_divisor = 1) {
  return std::ldexp(std::max(std::max(std::abs(magnitude), normal_min(type)) * factor, least),
                    -fraction_bits(type) / bits_divisor);
}

// NaN if any element is.
double largest_magnitude(const Reals& values) {
  double largest = 0;
  for (const double value : values) {
    if (std::isnan(value) || std::abs(value) > largest) largest = std::abs(value);
  }
  return largest;
}

// The element of `tensor` that is broadcast to this element of `shape`.
double broadcast_element(const Tensor& tensor, const Shape& shape, int64_t element) {
  const Shape index = coordinates(shape, element);
  int64_t offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    offset = offset * tensor.type.shape[axis] + index[axis] % tensor.type.shape[axis];
  }
  return tensor.real(offset);
}

double exp_base(DType type) { return type == DType::Fp32 ? 3 : 1; }

double pow_bound(DType type, double x, double y, double result) {
  if (x == 0 || y == 0) return 0;
  const double exponent = y * std::log(x);
  const double mul_error = scaled_bound(type, exponent, 5.5, std::abs(0.55 * y));
  return result * std::expm1(mul_error) +
         scaled_bound(type, result, exp_base(type) + 2 * std::abs(exponent + mul_error));
}

struct FunctionRule {
  Op op;
  double (*allowed)(DType type, double magnitude, double result);
};

// clang-format off
constexpr FunctionRule kFunctionRules[] = {
    {Op::Cos, [](DType t, double x, double) { return scaled_bound(t, 1 + x, 1, 0, 2); }},
    {Op::Exp, [](DType t, double x, double y) { return scaled_bound(t, y, exp_base(t) + 2 * x); }},
    {Op::Log, [](DType t, double, double y) { return scaled_bound(t, y, 5, 0.5); }},
    {Op::Sigmoid, [](DType t, double x, double y) { return scaled_bound(t, y, 2 * (1 + x)); }},
    {Op::Sin, [](DType t, double x, double) {
       return std::max(scaled_bound(t, x, 2, 0, 2), std::numbers::pi * normal_min(t)); }},
    {Op::Tanh, [](DType t, double x, double y) {
       return scaled_bound(t, y, 4 * (exp_base(t) + 2 * x), 0.5); }},
};

struct UlpRule {
  Op op;
  double ulps;
};

constexpr UlpRule kUlpRules[] = {
    {Op::Add, 0.5}, {Op::Sub, 0.5}, {Op::Mul, 0.5}, {Op::Ceil, 0.5}, {Op::Floor, 0.5},
    {Op::Cast, 0.5}, {Op::Reciprocal, 1}, {Op::Rsqrt, 2}, {Op::Erf, 5}};
// clang-format on

bool is_dot_product(const NodeView& node) {
  return info(node.op()).fusion == Fusion::Contraction || node.has(Arg::InputReal) ||
         node.op() == Op::AvgPool2d || node.op() == Op::ReduceSum;
}

// The specification's KS.
int64_t product_count(const NodeView& node) {
  const Shape& input = node.input_type().shape;
  switch (node.op()) {
    case Op::Matmul: return input[2];
    case Op::Fft2d: return 2 * input[1] * input[2];
    case Op::Rfft2d: return input[1] * input[2];
    case Op::AvgPool2d: return element_count(node.integers(Arg::Kernel));
    case Op::ReduceSum: return input[node.integer(Arg::Axis)];
    default: return node.type(Arg::Weight).element_count() / node.result_type().shape.back();
  }
}

// The sum of the magnitudes of the products, for each element of the result.
Result<Reals> magnitude_sums(const NodeView& node, Inputs inputs) {
  const OpInfo& row = info(node.op());
  const bool global = node.has(Arg::LocalBound) && !node.flag(Arg::LocalBound);
  const bool fourier = node.has(Arg::InputReal);
  std::vector<Tensor> magnitudes(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (row.operands[row.attribute_count() + i].kind != Kind::Tensor) continue;
    Reals values = inputs[i].reals();
    if (global && (i == 0 || fourier)) std::ranges::fill(values, largest_magnitude(values));
    const double smallest = normal_min(node.input_type().dtype);
    for (double& value : values) value = std::max(std::abs(value), smallest);
    magnitudes[i] = real_tensor(inputs[i].type, values);
  }
  if (!fourier) return TRY(evaluate_unrounded(node, magnitudes))[0];

  // Every coefficient is taken to be 1.
  const int64_t batches = node.input_type().shape[0];
  Reals totals(batches);
  for (const Tensor& part : magnitudes) {
    const int64_t count = part.type.element_count();
    for (int64_t i = 0; i < count; ++i) totals[i / (count / batches)] += part.real(i);
  }
  Reals sums(node.result_type().element_count());
  for (size_t i = 0; i < sums.size(); ++i) sums[i] = totals[i / (sums.size() / batches)];
  return sums;
}

// The absolute bound of tosa_reference_check_dotproduct. Its limits on variance and bias hold only
// for the specification's own data sets.
Result<> bound_dot_product(const NodeView& node, Inputs inputs, ErrorBound& bound) {
  const DType type = node.result_type().dtype;
  DType sum_type = node.op() == Op::ReduceSum && type == DType::Bf16 ? DType::Fp32 : type;
  if (node.has(Arg::AccType)) sum_type = dtype_of(node.choice<AccType>(Arg::AccType));
  const int spare_bits = (fraction_bits(sum_type) - fraction_bits(type)) / 2;
  const double roundings =
      std::ceil(std::ldexp(product_count(node), -spare_bits)) + (node.has(Arg::Bias) ? 1 : 0);
  const double half_ulp = std::ldexp(1.0, -1 - fraction_bits(type));
  // A device may multiply the padding by such a weight.
  const bool poisoned =
      node.has(Arg::Weight) && !std::isfinite(largest_magnitude(inputs[1].reals()));
  const Reals sums = TRY(magnitude_sums(node, inputs));
  bound.rule = "within the dot product bound";
  for (size_t i = 0; i < sums.size(); ++i) {
    const bool may_overflow = !(sums[i] * (1 + 2 * roundings * half_ulp) <= normal_max(type));
    bound.allowed[i] = may_overflow || poisoned
                           ? kInfinity
                           : 2 * roundings * std::max(sums[i] * half_ulp, normal_min(type));
    // Where infinities turn into NaN depends on how a transform is factorised.
    if (node.has(Arg::InputReal) && std::isinf(sums[i])) bound.expected[i] = kInfinity;
  }
  return {};
}

void bound_inexact_rescale(const NodeView& node, Inputs inputs, ErrorBound& bound) {
  const auto mask = [&](Arg is_unsigned, DType dtype) {
    return node.flag(is_unsigned) ? 2 * max_value(dtype) + 1 : -1;
  };
  const DType type = node.result_type().dtype;
  const int64_t in_mask = mask(Arg::InputUnsigned, node.input_type().dtype);
  const int64_t out_mask = mask(Arg::OutputUnsigned, type);
  const double low = out_mask > 0 ? 0 : min_value(type);
  const double high = out_mask > 0 ? out_mask : max_value(type);
  const int64_t channels = inputs[1].type.shape[0];
  bound.rule = "within the bound for INEXACT_ROUND";
  for (int64_t i = 0; i < std::ssize(bound.expected); ++i) {
    const double value = (inputs[0].integer(i) & in_mask) - (inputs[3].integer(0) & in_mask);
    const double scaled =
        std::ldexp(value * inputs[1].real(i % channels), -inputs[2].integer(i % channels));
    const double result = scaled + (inputs[4].integer(0) & out_mask);
    // An unsigned result is compared in the signed form that it is stored in.
    const double wrap = out_mask > 0 && bound.expected[i] < 0 ? high + 1 : 0;
    bound.expected[i] = std::clamp(result, low, high) - wrap;
    bound.allowed[i] = 0.5 + (3 * std::abs(scaled) + std::abs(result)) * 0x1p-24;
  }
}

void bound_elements(const NodeView& node, Inputs inputs, ErrorBound& bound) {
  const DType type = node.result_type().dtype;
  const auto allow = [&](std::string rule, const auto& allowed) {
    bound.rule = std::move(rule);
    for (size_t i = 0; i < bound.allowed.size(); ++i)
      bound.allowed[i] = allowed(i, bound.expected[i]);
  };
  const std::string own_rule = fmt::format("within the bound for {}", node.op());
  const auto* in_ulps = std::ranges::find(kUlpRules, node.op(), &UlpRule::op);
  const auto* function = std::ranges::find(kFunctionRules, node.op(), &FunctionRule::op);
  if (in_ulps != std::end(kUlpRules)) {
    // Between float types, CAST may also round towards zero.
    const bool may_truncate = node.op() == Op::Cast && is_float(node.input_type().dtype);
    bound.inward_factor = may_truncate ? 2 : 1;
    allow(may_truncate ? own_rule : fmt::format("within {} ulp", in_ulps->ulps),
          [&](size_t, double y) { return in_ulps->ulps * ulp(type, y); });
  } else if (function != std::end(kFunctionRules)) {
    allow(own_rule, [&](size_t i, double y) {
      // The results for zeros and infinities are tabulated.
      const double x = std::abs(inputs[0].real(i));
      return x == 0 || std::isinf(x) || std::isinf(y) ? 0 : function->allowed(type, x, y);
    });
  } else if (node.op() == Op::Pow) {
    const Shape& shape = node.result_type().shape;
    allow(own_rule, [&](size_t i, double y) {
      return pow_bound(type, broadcast_element(inputs[0], shape, i),
                       broadcast_element(inputs[1], shape, i), y);
    });
  } else if (node.op() == Op::ReduceProduct) {
    const double length = node.input_type().shape[node.integer(Arg::Axis)];
    const double growth = std::pow(1 + std::ldexp(1.0, -fraction_bits(type) - 1), length) - 1;
    allow(own_rule,
          [&](size_t, double y) { return std::max(std::abs(y), normal_min(type)) * growth; });
  } else if (node.op() == Op::Resize) {
    const double largest = largest_magnitude(inputs[0].reals());
    const double allowed = std::max(largest * 0.006, scaled_bound(type, largest, 20));
    allow(own_rule, [&](size_t, double) { return allowed; });
  }
}

}  // namespace

double normal_min(DType type) { return decode_float(type, 1U << fraction_bits(type)); }

double normal_max(DType type) { return decode_float(type, encode_float(type, kInfinity) - 1); }

Result<std::vector<ErrorBound>> error_bounds(const NodeView& node, Inputs inputs) {
  std::vector<ErrorBound> bounds;
  for (Reals& expected : TRY(evaluate_unrounded(node, inputs))) {
    ErrorBound& bound = bounds.emplace_back("exact", std::move(expected));
    bound.allowed.resize(bound.expected.size());
    if (node.op() == Op::Rescale &&
        node.choice<RoundingMode>(Arg::RoundingMode) == RoundingMode::Inexact) {
      bound_inexact_rescale(node, inputs, bound);
    }
    if (!is_float(node.result_type().dtype)) continue;
    if (is_dot_product(node)) {
      TRY(bound_dot_product(node, inputs, bound));
    } else {
      bound_elements(node, inputs, bound);
    }
  }
  return bounds;
}

}  // namespace tosac
