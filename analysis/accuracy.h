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

  [[nodiscard]] bool passed() const { return mismatches == 0; }
};

// "3 of 64 elements are not exact; the first, at [0,5], is 7 where the reference has 8".
std::string summary(const Comparison& comparison);

// Judges each result of one node by the specification's precision rule for that operator.
// `inputs` holds a value for each of NodeView::inputs().
Result<std::vector<Comparison>> check_accuracy(const NodeView& node, std::span<const Tensor> inputs,
                                               std::span<const Tensor> actual);

// Allows each element an error of `tolerance` times the largest finite magnitude in `expected`.
// The tensors have one type. A tolerance of 0 asks for the same bits.
Comparison compare(const Tensor& expected, const Tensor& actual, double tolerance = 0);

}  // namespace tosac
