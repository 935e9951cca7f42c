#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ethosu/executable.h"
#include "ethosu/simulator/program.h"

// A stream records neither layers nor tensors. This recovers them by following its bytes.
namespace tosac::check {

// The most that is followed where the file does not record its size. It is an SRAM.
constexpr int64_t kAssumedFastScratchBytes = int64_t{1} << 26;

// The executable's inputs are numbered first, and then the layers.
using Sources = std::set<size_t>;

// Kernels that are stripes or slices of one another, or else DMAs that copy an activation.
struct StreamLayer {
  std::string_view type;           // "CONV" or "DMA"
  std::string origin;              // "word 57"
  std::vector<size_t> operations;  // Among the program's.
  // Those of them that bring further weights or scales, in the order of the channels.
  std::vector<size_t> slices;
  ethosu::Extent extent;  // Of its whole result, before any transposition. A DMA's is in bytes.
  std::array<Sources, 2> sources;  // Per operand. A constant has none.
};

struct StreamLayers {
  std::vector<StreamLayer> layers;  // Each comes after its sources.
  std::vector<Sources> outputs;
  bool is_complete = true;  // Else an access lay too far out, or was too large, to follow.
};

// A stream with branches is followed straight through.
StreamLayers find_layers(const ethosu::Program& program, const ethosu::Executable& executable);

}  // namespace tosac::check
