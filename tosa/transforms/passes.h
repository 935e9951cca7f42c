#pragma once

#include "base/result.h"
#include "tosa/graph.h"
#include "tosa/transforms/pipeline.h"

namespace tosac {

// Each pass takes a verified graph and returns whether it changed it. docs/transforms.md describes
// them. The optimisations leave regions alone: the pipeline runs them on each.

Result<bool> lower_control_flow(Graph& graph);
// Likewise, but the operands of an operator that it cannot lower become outputs, and the results
// inputs.
std::vector<CutOperator> cut_out_control_flow(Graph& graph);
bool remove_identities(Graph& graph);

bool remove_no_ops(Graph& graph);
bool fold_constants(Graph& graph);
// The same, while what it adds to the constants can be taken from `budget_bytes`.
bool fold_constants_within(Graph& graph, int64_t& budget_bytes);
bool merge_duplicates(Graph& graph);
bool merge_transposes(Graph& graph);
bool sink_transposes(Graph& graph);
// The only pass after which the graph cannot be inferred again at another size.
bool use_known_sizes(Graph& graph);
bool merge_reshapes(Graph& graph);
bool merge_pads(Graph& graph);
bool merge_clamps(Graph& graph);
bool merge_casts(Graph& graph);
bool remove_dead_code(Graph& graph);

}  // namespace tosac
