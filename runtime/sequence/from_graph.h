#pragma once

#include <memory>

#include "runtime/sequence/steps.h"

namespace tosac::runtime {

struct KernelOptions {
  plan::DeviceCaps caps;  // The context's, or less.
  plan::Options plan;
  bool cache_plans = true;
  OnCompiled on_compiled;
};

// A model on tosac's own kernels. `graph` must be legalised, and the program needs nothing of it
// later.
Result<std::unique_ptr<ModelProgram>> create_program_from_graph(const Context& context,
                                                                const Graph& graph,
                                                                const KernelOptions& options,
                                                                const DiskCache& cache);

}  // namespace tosac::runtime
