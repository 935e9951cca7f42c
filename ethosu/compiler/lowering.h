#pragma once

#include "base/result.h"
#include "ethosu/compiler/network.h"
#include "tosa/graph.h"

namespace tosac::ethosu::compiler {

// `graph` must be legalised and static. A refusal has a note for every operator that the NPU cannot
// run, with the limit that it breaks and a remedy.
// `refusals` are the notes on operators that have been cut out of the graph.
Result<Network> lower(const Graph& graph, std::vector<std::string> refusals);

}  // namespace tosac::ethosu::compiler
