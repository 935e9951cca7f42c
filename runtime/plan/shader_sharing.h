#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/plan/glsl_printer.h"

namespace tosac::plan {

struct SharedShaders {
  std::vector<std::string> shaders;  // Each distinct.
  // Per draft: its shader, and the contents of a further binding if that shader needs one.
  std::vector<size_t> indices;
  std::vector<std::vector<int32_t>> parameters;
};

// Layers of one shape differ in their zero points and scales. Drafts that differ only in such
// literals get one shader, which loads those that differ and keeps the rest.
SharedShaders share_shaders(std::span<const ShaderDraft> drafts, const DeviceCaps& caps);

}  // namespace tosac::plan
