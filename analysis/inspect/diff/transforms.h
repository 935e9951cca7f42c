#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/diff/changes.h"
#include "analysis/inspect/op_counts.h"
#include "analysis/model.h"
#include "tosa/transforms/pipeline.h"

namespace tosac::diff {

struct AppliedPass {
  std::string_view name;  // One of pass_names(), or "packaging" for what storing a VGF changes.
  // How many operators came, or if negative went, over all rounds. None is zero.
  inspect::OpCounts counts;
};

// The passes that changed each model on the way to one and the same graph.
struct Transforms {
  std::vector<AppliedPass> on_a;
  std::vector<AppliedPass> on_b;
};

// Runs the passes of `convert` on one model, on the other, and on both. Nothing unless one of these
// leaves no difference of any kind. The outlines are the models' comparable ones.
std::optional<Transforms> find_transforms(const Model& a, const Outline& outline_a, const Model& b,
                                          const Outline& outline_b, const PassOptions& options);

}  // namespace tosac::diff
