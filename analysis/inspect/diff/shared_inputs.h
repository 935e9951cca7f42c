#pragma once

#include <array>

#include "analysis/inspect/diff/diff.h"

namespace tosac::diff {

// The numbers that these bits are to a RESCALE that takes or gives them as unsigned.
Tensor as_unsigned(const Tensor& tensor);

// Inputs for A and for B that mean the same. It sets the run's `seed` and `inputs`.
Result<std::array<std::vector<Tensor>, 2>> share_inputs(const Diff& diff, const RunOptions& options,
                                                        Run& run);

}  // namespace tosac::diff
