#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "shader/description.h"
#include "shader/module.h"

namespace tosac::shader {

// A resource variable that an entry point uses.
struct Variable {
  uint32_t id = 0;
  Location location;
  Descriptor descriptor = Descriptor::Tensor;

  int64_t fixed_bytes = 0;   // Of a buffer, before any array that has no length.
  int64_t stride_bytes = 0;  // Of that array.

  int rank = 0;           // Of a tensor.
  int element_bytes = 0;  // Likewise.
  bool is_float = false;  // Of a tensor's elements, or an image's texels.
  spv::ImageFormat image_format = spv::ImageFormat::Unknown;
};

// What a compute entry point needs from those who run it.
struct Reflection {
  std::vector<Variable> variables;
  std::vector<spv::Capability> capabilities;
  std::array<uint32_t, 3> workgroup_size = {1, 1, 1};
  bool workgroup_size_by_id = false;  // Which needs the maintenance4 feature.
  int64_t push_constant_bytes = 0;
  int64_t shared_bytes = 0;  // At least: padding is the driver's choice.
};

Result<Reflection> reflect(const Module& module, std::string_view entry_point);

}  // namespace tosac::shader
