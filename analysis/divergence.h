#pragma once

#include <span>

#include "analysis/validate.h"

namespace tosac {

// Runs both graphs on the reference, and sets the report's culprit to the first operator of `model`
// whose result `artifact` does not compute. It adds what it finds to the explanation.
Result<> find_divergence(Graph model, const Artifact& artifact, std::span<const Tensor> inputs,
                         const NodeRunner& run_shader, Validation& report);

}  // namespace tosac
