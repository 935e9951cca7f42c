#pragma once

#include <cstdint>

#include "tosa/graph.h"

namespace tosac {

// The multiply-adds of a static graph's convolutions and MATMULs, with padded taps, and with each
// region counted once.
int64_t count_macs(const Graph& graph);
// Without its regions. It is 0 if a dimension is unknown.
int64_t count_macs(const NodeView& node);

}  // namespace tosac
