#pragma once

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string_view>

#include "tosa/types.h"

namespace tosac::shader {

// A VkFormat, as a view of a tensor's elements.
struct Format {
  std::string_view name;  // Without "VK_FORMAT_".
  uint32_t value = 0;
  DType dtype = DType::Int8;
  int components = 1;  // Elements in a texel. A packed format is one int32.
  spv::ImageFormat storage = spv::ImageFormat::Unknown;  // How a storage image declares it.

  // Whether a shader sees integers, and not floats.
  [[nodiscard]] bool is_integer() const { return name.contains("INT") && !name.contains("FLOAT"); }
};

std::span<const Format> formats();
// Null if it is not among them.
const Format* find_format(uint32_t value);
// The format of one element of `dtype`.
const Format& element_format(DType dtype);

}  // namespace tosac::shader
