#pragma once

#include "ethosu/compiler/goal.h"
#include "ethosu/compiler/layer.h"
#include "ethosu/compiler/network.h"
#include "ethosu/system.h"
#include "tosa/graph.h"

namespace tosac::ethosu::compiler {

struct Lowered {
  Network network;  // Of no use if a layer is refused.
  std::vector<Layer> layers;
};

// `graph` must be legalised and static. It carries on past what the NPU cannot run, so that all of
// it is listed. `is_whole` is false if operators have been cut out of the graph.
Lowered lower(const Graph& graph, const System& system, Goal goal, bool is_whole);

}  // namespace tosac::ethosu::compiler
