#pragma once

#include "base/result.h"
#include "spirv/encoder.h"
#include "tosa/graph.h"
#include "vgf/container.h"

namespace tosac {

// A legalised graph as a compute segment for each shader, and graph segments between them, laid out
// and named as Arm's converter does it. Its SPIR-V has passed SPIRV-Tools' validator.
Result<vgf::Container> make_container(const Graph& graph, const spirv::EncodeOptions& options = {});

}  // namespace tosac
