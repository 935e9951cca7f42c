#pragma once

#include <span>
#include <vector>

#include "analysis/model.h"
#include "base/result.h"
#include "cli/arguments.h"

// Gives each --input and --input-shape to the model's input that it is for.
namespace tosac::cli {

Result<> resize_model(Model& model, const Arguments& arguments);

// Fixes the model's unknown dimensions to match.
Result<std::vector<Tensor>> read_inputs(Model& model, const Arguments& arguments);

// For an Ethos-U output. `graph` stands for it, and has only its ports.
Result<std::vector<SharedBytes>> read_raw_inputs(const Graph& graph,
                                                 std::span<const ethosu::IoTensor> ports,
                                                 const Arguments& arguments);

}  // namespace tosac::cli
