#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/execution.h"
#include "analysis/model.h"
#include "analysis/validate.h"
#include "base/result.h"

namespace tosac {

// SPIR-V has no rank 0, so [] and [1] stand for each other.
bool both_scalar(const Shape& a, const Shape& b);

// What stands in for a missing artifact: the model as a VGF, converted unless it came from one.
Result<Model> default_artifact(const Model& model, const PassOptions& passes);

struct ArtifactOptions {
  std::string model_name;  // Both are for errors.
  std::string artifact_name;
  bool may_resize = false;  // Whether the artifact's known dimensions may change to the model's.
  std::optional<double> tolerance;
  std::function<void(double)> progress;
  std::vector<std::string> skipped_passes;
};

// Runs `artifact` on `engine` and validates its outputs against `model`, which has static shapes.
Result<Validation> validate_artifact(const Engine& engine, const Graph& model, Model artifact,
                                     std::vector<Tensor> inputs, const ArtifactOptions& options);

}  // namespace tosac
