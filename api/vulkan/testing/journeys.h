#pragma once

#include <string>
#include <vector>

#include "api/vulkan/testing/faults.h"
#include "api/vulkan/testing/frame.h"

namespace tosac::api {

// A model, with inputs and their right outputs.
struct Sample {
  Graph graph;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  Handle<tosac_model> model = model_of(graph);
};

Sample sample_of(std::string_view text);
Sample shader_sample();

// All borrow their arguments.

// Creates a runner and runs it. After a run has failed, another must be right.
Journey running(const Sample& sample, const tosac_runner_options& options);
Journey validating(const Sample& sample, const tosac_runner_options& options);
// From asking for features to a frame.
Journey embedding(const Sample& sample, TestEngine& engine);
// Writes the model in each format, reads it back, and changes it.
Journey converting(const Sample& sample);
Journey compiling_for_ethos_u(const Sample& sample);

}  // namespace tosac::api
