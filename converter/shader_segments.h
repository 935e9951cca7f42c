#pragma once

#include "base/result.h"
#include "shader/description.h"
#include "shader/partition.h"
#include "tosa/graph.h"
#include "vgf/container.h"

namespace tosac {

// A custom shader as a VGF holds it.
struct PackagedShader {
  vgf::Module module;  // With no name yet.
  shader::Description description;
};

// Checks a shader against its operator. For ExecuTorch's runtime, GLSL becomes SPIR-V and every
// binding moves to descriptor set 0. HLSL and placeholders stay as they are.
Result<PackagedShader> package_shader(const NodeView& node);

// A VGF binds one resource to each binding, so a shader that works in place is given a copy. So is
// one whose input that runtime needs in a tensor of its own.
std::optional<shader::Copy> copy_for(const NodeView& node, const shader::Description& description,
                                     size_t input);

}  // namespace tosac
