#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

struct Difference {
  Shape index;
  double expected = 0;
  double actual = 0;
  double allowed = 0;  // The largest error that would have passed.
};

// How one tensor compares with the reference's.
struct Comparison {
  std::string name;
  TensorType type;
  std::string rule;        // Such as "exact" or "within 0.5 ulp".
  bool identical = true;   // Bit for bit, taking all NaNs as one.
  int64_t mismatches = 0;  // Elements that break the rule.
  double max_error = 0;    // Absolute, over the elements where both are finite.
  std::optional<Difference> first;
  int64_t mismatches_allowed = 0;
  int64_t unbounded = 0;  // Elements that differ where the specification sets no bound.
  // The reference's one value, if it has several elements that are all equal or all NaN.
  std::optional<double> constant;

  [[nodiscard]] bool passed() const { return mismatches <= mismatches_allowed; }
};

// "3 of 64 elements are not exact; the first, at [0,5], is 7 where the reference has 8".
std::string summary(const Comparison& comparison);

// Judges each result of one node by the specification's precision rule for that operator.
// `inputs` holds a value for each of NodeView::inputs().
Result<std::vector<Comparison>> check_accuracy(const NodeView& node, std::span<const Tensor> inputs,
                                               std::span<const Tensor> actual);

// By default, every bit must match.
struct Leeway {
  // A share of the element's magnitude, or of the tensor's typical magnitude if that is more.
  double tolerance = 0;
  double least_error = 0;  // Allowed however small the magnitudes are.
  // Whether 1 element in 100 may be further off, so long as it is near the reference's range.
  bool may_flip = false;
};

// The types must match.
Comparison compare(const Tensor& expected, const Tensor& actual, const Leeway& leeway = {});

}  // namespace tosac
