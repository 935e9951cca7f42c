#pragma once

#include <string_view>

#include "tosa/graph.h"

namespace tosac {

inline constexpr std::string_view kShaderDomain = "com.arm.VulkanCustomShader";

// Whether the node is a CUSTOM operator that stands for a compute shader. See shader/description.h.
inline bool is_shader(const NodeView& node) {
  return node.op() == Op::Custom && node.text(Arg::DomainName) == kShaderDomain;
}

}  // namespace tosac
