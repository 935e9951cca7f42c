#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/check/check.h"
#include "analysis/inspect/colouring.h"
#include "analysis/inspect/document.h"

// All but the colouring by type need a model's dimensions to be known.
namespace tosac::inspect {

// As a legend has it.
std::string one_line(const Diagnostic& error);

// By the family of each operator's type.
Colouring colour_by_type(const Outline& outline);

// By the compute back end's kernels. It needs no device.
Result<Colouring> colour_by_kernel(const Graph& graph, const PassOptions& passes);

// One of the kernels that ran a check::TracedGraph.
struct TimedKernel {
  std::vector<std::string> operators;  // As plan::Dispatch has them.
  std::string schedule;
  double ms = 0;
};

Colouring colour_by_time(const Outline& outline, std::span<const TimedKernel> kernels,
                         const std::string& device);

// The NPU that the document was compiled for, or else null.
Result<const ethosu::Accelerator*> own_accelerator(const Document& document);

struct NpuColourings {
  Result<Colouring> placement;
  Result<Colouring> cycles;
};

// `options.profile` must be an Ethos-U's.
NpuColourings colour_for_npu(const Document& document, const Outline& outline,
                             const check::Options& options);

}  // namespace tosac::inspect
