#pragma once

#include <functional>
#include <optional>
#include <span>

#include "ethosu/compiler/network.h"
#include "tosa/graph.h"

namespace tosac::ethosu::compiler {

// One of the 512 intervals of a table for int16, which rises by `slope` over its length.
struct TableSegment {
  int64_t base = 0;
  int64_t slope = 0;
};
inline constexpr int64_t kSegmentLength = 128;

SharedBytes interpolating_table(const std::function<TableSegment(int64_t)>& segment);
SharedBytes interpolating_table(const Tensor& entries);  // TOSA's 513.

// Elementwise integer operators that together are a function of one int8 tensor.
struct UnaryFunction {
  ValueId source;
  Activation activation;  // A clamp if that is all it does, and otherwise a table.
  size_t operators = 0;
  bool is_sole_user = false;  // Of `source`.
};

// The longest such function that ends in `result`, which is int8 or bool. It stops at an int8 value
// that has other users, since that is stored anyway. Its table gives `truth` for a true bool.
std::optional<UnaryFunction> find_unary_function(const Graph& graph,
                                                 std::span<const NodeId> producers,
                                                 std::span<const int> uses, ValueId result,
                                                 int64_t truth);

}  // namespace tosac::ethosu::compiler
