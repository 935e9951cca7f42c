#pragma once

#include <map>

#include "base/result.h"
#include "shader/module.h"
#include "shader/tensor_access.h"
#include "tosa/types.h"

namespace tosac::shader {

// Rewrites SPV_ARM_tensors as accesses to storage buffers, with the same bindings. `tensors` has
// the static type that is bound to each tensor variable in use, by the variable's id. Outside a
// tensor, a read gives the shader's value for that or else zero, and a write does nothing.
Result<Module> lower_tensors(const Module& module, const std::map<uint32_t, TensorType>& tensors,
                             NarrowStorage storage);

}  // namespace tosac::shader
