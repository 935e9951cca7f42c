#pragma once

#include <memory>

#include "base/result.h"
#include "runtime/core/program.h"
#include "runtime/package/package.h"

namespace tosac::runtime {

// Hands each segment's SPIR-V, constants and bindings to VK_ARM_data_graph as they are.
Result<std::unique_ptr<Program>> create_data_graph_program(const Context& context,
                                                           const Package& package);

}  // namespace tosac::runtime
