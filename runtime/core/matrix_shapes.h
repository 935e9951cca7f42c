#pragma once

#include "runtime/core/features.h"
#include "runtime/plan/device_caps.h"

namespace tosac::runtime {

// For each type, the largest shape of cooperative matrix that kernels can use with these features.
Result<plan::MatrixShapes> find_matrix_shapes(const Adapter& adapter, const Features& features);

}  // namespace tosac::runtime
