#pragma once

#include "base/result.h"
#include "tosa/graph.h"

// What a run would take, held against the limits before any of it is spent. Each graph must be
// verified, and its shapes static.
namespace tosac {

// The inputs, the variables and the most results that are alive at once, against memory-bytes.
Result<> check_memory(const Graph& graph);

// That, and the work of the outermost graph's operators. What regions add depends on the data.
Result<> check_reference_demands(const Graph& graph);

// In the units of the limit `work`: about one multiply-add each.
double reference_work(const NodeView& node);
Result<> check_reference_work(double work);

}  // namespace tosac
