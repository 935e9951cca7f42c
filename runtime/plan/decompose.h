#pragma once

#include "base/result.h"
#include "runtime/plan/device_caps.h"
#include "tosa/graph.h"

namespace tosac::plan {

// Rewrites the operators that have no kernel of their own, or that one shader cannot bind, as
// others. Afterwards every node has one result and a fusion class. What is left over is refused.
Result<Graph> decompose(Graph graph, const DeviceCaps& caps);

}  // namespace tosac::plan
