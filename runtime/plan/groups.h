#pragma once

#include <vector>

#include "runtime/plan/device_caps.h"
#include "tosa/graph.h"

namespace tosac::plan {

// The nodes that one kernel evaluates in order to store one value.
struct Group {
  ValueId result;
  std::vector<NodeId> nodes;  // In graph order. A view may belong to several groups.
  // The contraction or reduction that owns the kernel's loops, if any. Only elementwise operators,
  // and RESHAPEs that keep rows, lie between it and the result.
  NodeId anchor;
  // The one node is a CONCAT, each of whose inputs is stored, and may be stored in its place.
  bool joins_in_place = false;
};

// In an order that they can run in. Nodes that no output needs are left out.
std::vector<Group> form_groups(const Graph& graph, const DeviceCaps& caps, bool fuse);

}  // namespace tosac::plan
