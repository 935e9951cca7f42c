#pragma once

#include <string>
#include <vector>

#include "analysis/inspect/findings.h"

namespace tosac::inspect {

// Which of a graph's nodes the transforms remove, found by running them.
struct Removals {
  struct Pass {
    std::string name;
    std::vector<size_t> nodes;
    // Net of the nodes that it adds.
    int64_t bytes = 0;
    int64_t macs = 0;
  };

  std::vector<Pass> passes;                 // In the order that they first remove anything.
  std::vector<std::optional<size_t>> pass;  // Per node, if one removes it.
};

Result<Removals> trace_removals(const Graph& graph, const PassOptions& passes);

// Of all its results.
int64_t result_bytes(const NodeView& node);

}  // namespace tosac::inspect
