#pragma once

#include <vector>

#include "base/result.h"
#include "spirv/encoder.h"
#include "tosa/graph.h"

namespace tosac {

// For each node of a verified graph, whether a VGF can hold it, and if not why. A conversion stops
// at the first that fails; this finds them all.
std::vector<Result<>> lowering_verdicts(const Graph& graph, const spirv::EncodeOptions& encoding);

}  // namespace tosac
