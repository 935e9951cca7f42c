#pragma once

#include "base/result.h"
#include "ethosu/compiler/network.h"
#include "tosa/graph.h"

namespace tosac::ethosu::compiler {

// `graph` must be legalised and static. A refusal has a note for every operator that the NPU cannot
// run, with the limit that it breaks and a remedy.
Result<Network> lower(const Graph& graph);

}  // namespace tosac::ethosu::compiler
