#pragma once

#include <span>
#include <vector>

#include "analysis/execution.h"
#include "api/boundary.h"

// What running and validating on host memory both take from their callers.
namespace tosac::api {

Result<EngineOptions> read_options(const tosac_runner_options* given);
tosac_backend public_backend(Backend backend);

std::vector<TensorType> types_of(const Graph& graph, std::span<const Port> ports);

// Copies of the buffers, which must be one of each type.
Result<std::vector<Tensor>> read_inputs(const tosac_input* inputs, size_t count,
                                        std::span<const TensorType> types);
Result<> check_outputs(const tosac_output* outputs, size_t count,
                       std::span<const TensorType> types);

}  // namespace tosac::api
