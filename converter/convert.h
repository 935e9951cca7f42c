#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "spirv/encoder.h"
#include "tosa/graph.h"
#include "tosa/transforms/pipeline.h"

namespace tosac {

struct ConvertOptions {
  PassOptions passes;
  spirv::EncodeOptions encoding;
  // Gives a port of rank 0 the shape [] rather than [1]. Arm's scenario runner tells them apart.
  bool shapeless_scalars = false;
};

// The passes that a graph goes through on its way into a VGF.
Result<> transform_for_vgf(Graph& graph, PassOptions passes);

// Legalises and optimises a graph that has passed verify(), encodes it as SPIR-V, has SPIRV-Tools
// check that, and returns the VGF file. The same graph always gives the same bytes.
Result<std::vector<uint8_t>> convert_to_vgf(Graph graph, const ConvertOptions& options = {});
// The same bytes, with the weights shared rather than copied.
Result<Pieces> convert_to_vgf_pieces(Graph graph, const ConvertOptions& options = {});

}  // namespace tosac
