#pragma once

#include "tosa/graph.h"
#include "vgf/container.h"

namespace tosac {

// Tells drivers which convolution weights have two zeros in every four input channels, by the rule
// of Arm's converter. The container must be the graph's, and so share its constants' bytes.
void mark_sparse_weights(const Graph& graph, vgf::Container& container);

}  // namespace tosac
