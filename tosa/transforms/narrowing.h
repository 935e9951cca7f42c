#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

enum class Narrowing {
  None,
  Full,            // Ports, tensors and accumulators.
  Partial,         // Ports and tensors.
  FullPreserveIo,  // Tensors and accumulators. Ports and variables are reached through CASTs.
};

inline constexpr std::string_view kNarrowingNames[] = {"none", "full", "partial",
                                                       "full_preserve_io"};

// Turns a verified graph's fp32 into fp16, which changes its results. CUSTOM keeps its types, as
// does an operator that has no fp16 form. Returns warnings of constants that became infinite.
Result<std::vector<std::string>> narrow_to_fp16(Graph& graph, Narrowing mode);

}  // namespace tosac
