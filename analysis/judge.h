#pragma once

#include <span>
#include <vector>

#include "analysis/validate.h"

namespace tosac {

// Runs the reference, and compares each of `actual` with it by the strictest rule that holds for
// that output: docs/validation.md lists them.
Result<std::vector<Comparison>> judge_outputs(const Graph& graph, std::span<const Tensor> inputs,
                                              std::span<const Tensor> actual,
                                              const ValidationOptions& options);

}  // namespace tosac
