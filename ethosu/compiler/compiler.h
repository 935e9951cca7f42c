#pragma once

#include "base/result.h"
#include "ethosu/compiler/goal.h"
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

}  // namespace tosac::ethosu
