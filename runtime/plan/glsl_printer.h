#pragma once

#include <cstdint>
#include <optional>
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

// A shader with a hole for each literal that is combined with data.
struct ShaderDraft {
  std::string text;
  std::vector<int32_t> literals;
  size_t bindings = 0;
};

// The shader that performs the stores of `expressions`. No other code makes shader text, and no
// text from a model reaches it.
ShaderDraft print_glsl(const ExprBuilder& expressions, const ShaderLayout& layout);

// Fills each hole with its literal or, if it has a replacement, that word of one more binding.
std::string complete_glsl(const ShaderDraft& draft,
                          std::span<const std::optional<size_t>> replacements,
                          const DeviceCaps& caps);

}  // namespace tosac::plan
