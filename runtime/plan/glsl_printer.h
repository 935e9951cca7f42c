#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/plan/device_caps.h"
#include "runtime/plan/expr.h"
#include "runtime/plan/team.h"

namespace tosac::plan {

using Definitions = std::vector<std::pair<std::string_view, int64_t>>;

struct ShaderLayout {
  Launch launch;
  int64_t workgroups_per_row = 1;
  DeviceCaps caps;
  // Per binding, the offset in its tensor at which the bound range begins.
  std::span<const int64_t> window_starts_bytes;
  Definitions matrix;  // For glsl/matrix.comp. With none, the skeleton is glsl/kernel.comp.
};

// The shader that performs the stores of `expressions`. No other code makes shader text, and no
// text from a model reaches it.
std::string print_glsl(const ExprBuilder& expressions, const ShaderLayout& layout);

}  // namespace tosac::plan
