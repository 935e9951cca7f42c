#pragma once

#include <span>
#include <vector>

#include "analysis/check/report.h"

namespace tosac::check {

// An operator as what it reads and writes: indices of tensors, each written once.
struct Step {
  Placement placement = Placement::Nowhere;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Dataflow {
  std::vector<Step> steps;            // In an order that they can run in.
  std::vector<int64_t> tensor_bytes;  // Zero for a constant, which crosses no boundary.
  std::vector<size_t> outputs;
};

// The fewest regions that take turns on the CPU and on `accelerator`. Their operators are indices
// of steps. One that runs nowhere stays with what gives its input, or else with what reads it.
std::vector<Region> split(const Dataflow& flow, Placement accelerator);

// Sets the bytes of regions whose operators are indices of steps.
void measure_boundaries(const Dataflow& flow, std::span<Region> regions);

}  // namespace tosac::check
