#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/plan/device_caps.h"
#include "runtime/plan/expr.h"

namespace tosac::plan {

struct ShaderLayout {
  int workgroup_size = 1;
  int64_t workgroups = 1;
  int64_t workgroups_per_row = 1;
  DeviceCaps caps;
  // Per binding, the offset in its tensor at which the bound range begins. Binding 0 is written.
  std::span<const int64_t> window_starts_bytes;
};

// The shader that performs the stores of `expressions`. No other code makes shader text, and no
// text from a model reaches it.
std::string print_glsl(const ExprBuilder& expressions, const ShaderLayout& layout);

}  // namespace tosac::plan
