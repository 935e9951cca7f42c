#pragma once

#include <memory>
#include <vector>

#include "base/result.h"
#include "runtime/core/program.h"
#include "vgf/container.h"

namespace tosac::runtime {

// Checks a graph segment's SPIR-V, constants and bindings, and hands them to VK_ARM_data_graph.
// Each slot of its descriptor sets is a port, and `is_output` says of which kind.
Result<std::unique_ptr<Program>> create_data_graph_program(
    const Context& context, std::shared_ptr<const vgf::Container> container, size_t segment,
    const std::vector<bool>& is_output);

}  // namespace tosac::runtime
