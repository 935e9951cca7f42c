#include "analysis/accuracy.h"

#include <algorithm>
#include <cmath>

#include "analysis/error_bounds.h"
#include "tosa/reference/interpreter.h"

namespace tosac {
namespace {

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

// Of the finite elements.
struct Extent {
  double low = kInfinity;
  double high = -kInfinity;

  explicit Extent(const Tensor& tensor) {
    for (int64_t i = 0, count = tensor.type.element_count(); i < count; ++i) {
      const double value = tensor.real(i);
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }

  [[nodiscard]] double largest() const { return std::max({-low, high, 0.0}); }
  [[nodiscard]] bool is_near(double value) const {
    const double margin = std::max(high - low, 1.0);
    return value >= low - margin && value <= high + margin;
  }
};

// Of the finite elements other than 0. No value counts for more than 1 element in 100, so that
// the fill value of a mask cannot become the median.
double median_magnitude(const Tensor& tensor) {
  std::vector<double> values = tensor.reals();
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  for (double& value : values) value = std::abs(value);
  std::ranges::sort(values);
  const size_t most_repeats = std::max<size_t>(values.size() / 100, 1);
  size_t kept = 0;
  for (const double value : values) {
    if (kept < most_repeats || values[kept - most_repeats] != value) values[kept++] = value;
  }
  return kept == 0 ? 0 : values[(kept - 1) / 2];
}

// The magnitude that small elements are judged by: the largest, unless that is an outlier.
double typical_magnitude(const Tensor& tensor, double largest, double tolerance) {
  constexpr double kOutlierRatio = 8;  // Normal noise seldom exceeds its median by more.
  const DType dtype = tensor.type.dtype;
  // Most of a softmax can be too small to have any accuracy of its own.
  const double negligible = tolerance * std::min(largest, 1.0);
  return std::max({std::min(largest, kOutlierRatio * median_magnitude(tensor)), negligible,
                   is_float(dtype) ? normal_min(dtype) : 0});
}

std::string verdict(const Comparison& comparison) {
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

}  // namespace

std::string summary(const Comparison& comparison) {
  if (comparison.unbounded == 0) return verdict(comparison);
  return fmt::format("{}, but {} of {} elements differ where the specification sets no bound",
                     verdict(comparison), comparison.unbounded, comparison.type.element_count());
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
      if (meets(bound, actual[r], i)) {
        if (!std::isfinite(bound.allowed[i])) ++comparison.unbounded;
        continue;
      }
      if (!if_flushed) if_flushed = error_bounds(node, flushed(inputs)).value_or(bounds);
      if (meets((*if_flushed)[r], actual[r], i)) continue;
      record_mismatch(comparison, i, {{}, bound.expected[i], actual[r].real(i), bound.allowed[i]});
    }
    comparisons.push_back(std::move(comparison));
  }
  return comparisons;
}

Comparison compare(const Tensor& expected, const Tensor& actual, const Leeway& leeway) {
  CHECK(expected.type == actual.type);
  const int64_t count = expected.type.element_count();
  const double tolerance = leeway.tolerance;
  const bool exact = tolerance == 0 && leeway.least_error == 0;
  Comparison comparison{.type = expected.type,
                        .rule = "exact",
                        .mismatches_allowed = leeway.may_flip ? count / 100 : 0};
  if (exact && expected == actual) return comparison;
  const Extent extent(expected);
  double least = 0;
  if (!exact) {
    least = std::max(leeway.least_error,
                     tolerance * typical_magnitude(expected, extent.largest(), tolerance));
    comparison.rule = fmt::format("within {:.3g}", least);
    if (tolerance * extent.largest() > least) {
      comparison.rule += fmt::format(" or {:.3g}%", 100 * tolerance);
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    if (same_bits(expected, actual, i)) continue;
    const double wanted = expected.real(i);
    const double given = actual.real(i);
    const bool finite = std::isfinite(wanted);
    const double allowed = finite ? std::max(least, tolerance * std::abs(wanted)) : least;
    record_error(comparison, wanted, given);
    if (!exact && within_bound(expected.type.dtype, given, wanted, allowed, allowed)) continue;
    record_mismatch(comparison, i, {{}, wanted, given, allowed});
    if (!finite || !extent.is_near(given)) comparison.mismatches_allowed = 0;
  }
  return comparison;
}

}  // namespace tosac
