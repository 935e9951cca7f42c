#include "analysis/accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/error_bounds.h"
#include "tosa/reference/interpreter.h"

namespace tosac {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool may_flush(DType type) { return is_float(type) && size_bytes(type) > 1; }

// The specification's tosa_reference_check_fp_bnd, with a second bound for the side nearer zero.
bool within_bound(DType type, double actual, double expected, double inward, double outward) {
  if (!is_float(type)) return std::abs(actual - expected) <= outward;
  if (std::isnan(expected)) return std::isnan(actual);
  if (!std::isfinite(outward)) return true;
  if (expected < 0) actual = -actual;
  double low = std::abs(expected) - inward;
  double high = std::abs(expected) + outward;
  if (high > normal_max(type)) high = kInfinity;
  if (std::abs(low) > normal_max(type)) low *= kInfinity;
  if (actual == 0 && may_flush(type)) return low < normal_min(type);
  if (std::isnan(actual) && type == DType::Fp8E4M3) return high == kInfinity;
  return actual >= low && actual <= high;
}

bool same_bits(const Tensor& a, const Tensor& b, int64_t i) {
  if (a.type.dtype == DType::Bool) return (a.integer(i) != 0) == (b.integer(i) != 0);
  return a.integer(i) == b.integer(i) || (std::isnan(a.real(i)) && std::isnan(b.real(i)));
}

void record_error(Comparison& comparison, double expected, double actual) {
  comparison.identical = false;
  const double error = std::abs(actual - expected);
  if (std::isfinite(error)) comparison.max_error = std::max(comparison.max_error, error);
}

void record_mismatch(Comparison& comparison, int64_t element, Difference difference) {
  if (comparison.mismatches++ > 0) return;
  difference.index = coordinates(comparison.type.shape, element);
  comparison.first = std::move(difference);
}

// The inputs as a device that flushes subnormals sees them.
std::vector<Tensor> flushed(std::span<const Tensor> inputs) {
  std::vector<Tensor> tensors(inputs.begin(), inputs.end());
  for (Tensor& tensor : tensors) {
    if (!may_flush(tensor.type.dtype)) continue;
    const double smallest = normal_min(tensor.type.dtype);
    std::vector<double> values = tensor.reals();
    for (double& value : values) {
      if (std::abs(value) < smallest) value = std::copysign(0.0, value);
    }
    tensor = real_tensor(tensor.type, values);
  }
  return tensors;
}

bool meets(const ErrorBound& bound, const Tensor& actual, int64_t i) {
  return within_bound(actual.type.dtype, actual.real(i), bound.expected[i],
                      bound.allowed[i] * bound.inward_factor, bound.allowed[i]);
}

}  // namespace

std::string summary(const Comparison& comparison) {
  const int64_t count = comparison.type.element_count();
  if (comparison.identical) return "bit-exact";
  if (comparison.mismatches > 0 && comparison.passed()) {
    return fmt::format("{} but for {} of {} elements, where {} may differ", comparison.rule,
                       comparison.mismatches, count, comparison.mismatches_allowed);
  }
  if (comparison.passed()) {
    return fmt::format("{}; the largest error is {:.3g}", comparison.rule, comparison.max_error);
  }
  const Difference& first = *comparison.first;
  const int digits = is_float(comparison.type.dtype) ? 9 : 15;
  return fmt::format(
      "{} of {} elements are not {}; the first, at {}, is {:.{}g} where the reference has {:.{}g}",
      comparison.mismatches, count, comparison.rule, to_string(first.index), first.actual, digits,
      first.expected, digits);
}

Result<std::vector<Comparison>> check_accuracy(const NodeView& node, std::span<const Tensor> inputs,
                                               std::span<const Tensor> actual) {
  CHECK(actual.size() == node.node().results.size());
  const std::vector<Tensor> reference = TRY(evaluate(node, inputs));
  const std::vector<ErrorBound> bounds = TRY(error_bounds(node, inputs));
  std::optional<std::vector<ErrorBound>> if_flushed;
  std::vector<Comparison> comparisons;
  for (size_t r = 0; r < actual.size(); ++r) {
    const ErrorBound& bound = bounds[r];
    const Tensor& rounded = reference[r];
    CHECK(actual[r].type == rounded.type);
    Comparison comparison{node.graph().value(node.result(r)).name, rounded.type, bound.rule};
    for (int64_t i = 0; i < std::ssize(bound.expected); ++i) {
      if (same_bits(rounded, actual[r], i)) continue;
      record_error(comparison, bound.expected[i], actual[r].real(i));
      if (meets(bound, actual[r], i)) continue;
      if (!if_flushed) if_flushed = error_bounds(node, flushed(inputs)).value_or(bounds);
      if (meets((*if_flushed)[r], actual[r], i)) continue;
      record_mismatch(comparison, i, {{}, bound.expected[i], actual[r].real(i), bound.allowed[i]});
    }
    comparisons.push_back(std::move(comparison));
  }
  return comparisons;
}

Comparison compare(const Tensor& expected, const Tensor& actual, double tolerance,
                   double least_allowed) {
  CHECK(expected.type == actual.type);
  const DType dtype = expected.type.dtype;
  const int64_t count = expected.type.element_count();
  const bool exact = tolerance == 0 && least_allowed == 0;
  double allowed = least_allowed;
  for (int64_t i = 0; !exact && i < count; ++i) {
    const double magnitude = std::abs(expected.real(i));
    if (std::isfinite(magnitude)) allowed = std::max(allowed, tolerance * magnitude);
  }
  Comparison comparison{.type = expected.type,
                        .rule = exact ? "exact" : fmt::format("within {:.3g}", allowed)};
  if (expected == actual) return comparison;
  for (int64_t i = 0; i < count; ++i) {
    if (same_bits(expected, actual, i)) continue;
    record_error(comparison, expected.real(i), actual.real(i));
    if (exact || !within_bound(dtype, actual.real(i), expected.real(i), allowed, allowed)) {
      record_mismatch(comparison, i, {{}, expected.real(i), actual.real(i), allowed});
    }
  }
  return comparison;
}

}  // namespace tosac
