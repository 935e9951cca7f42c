#pragma once

#include "base/result.h"
#include "ethosu/compiler/goal.h"
#include "ethosu/compiler/layer.h"
#include "ethosu/executable.h"
#include "ethosu/system.h"
#include "tosa/graph.h"
#include "tosa/transforms/pipeline.h"

namespace tosac::ethosu {

struct CompileOptions {
  System system;
  Goal goal = Goal::Performance;
  PassOptions passes;
};

// Legalises and optimises a verified graph first. The ports keep the model's order, and those of
// variables follow them. A refusal is Code::Unsupported, with a note for each operator or tensor.
Result<Executable> compile(Graph graph, const CompileOptions& options);

// The two halves of compile(), for a caller that reports on the work.
struct PreparedGraph {
  Graph graph;
  std::vector<CutOperator> cuts;
};
Result<PreparedGraph> prepare(Graph graph, const PassOptions& passes);

struct Compilation {
  Result<Executable> executable;
  std::vector<Layer> layers;  // Of the prepared graph, in order, whether or not it compiled.
  std::vector<Stretch> stretches;
};
Compilation compile_prepared(const PreparedGraph& prepared, const System& system, Goal goal);

}  // namespace tosac::ethosu
