#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "runtime/core/context.h"
#include "shader/compile.h"
#include "tosa/graph.h"

namespace tosac::runtime {

// One descriptor of set 0.
struct ShaderSlot {
  shader::BoundValue bound;
  shader::Descriptor descriptor = shader::Descriptor::StorageBuffer;  // Never a tensor.
  TensorType type;
  int64_t range_bytes = 0;  // Of a buffer.

  [[nodiscard]] uint32_t number() const { return bound.binding.location.binding; }
};

// A custom shader in a form that one device can run.
struct DeviceCode {
  shader::Description description;
  shader::Words spirv;
  std::vector<ShaderSlot> slots;    // Only those that the code uses.
  int64_t push_constant_bytes = 0;  // Likewise.
};

// Tensors become storage buffers, whether or not the device has VK_ARM_tensors. Whatever else the
// device lacks is refused by name. `whole_words` does without 8-bit and 16-bit storage.
Result<DeviceCode> code_for_device(const Context& context, const NodeView& node, bool whole_words);

}  // namespace tosac::runtime
