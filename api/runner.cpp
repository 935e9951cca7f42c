#include <algorithm>

#include "analysis/execution.h"
#include "api/boundary.h"
#include "api/host_tensors.h"

using namespace tosac;
using namespace tosac::api;

struct tosac_runner {
  Execution execution;
  tosac_backend backend;
  std::string device_name;
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
};

tosac_status tosac_runner_create(const tosac_model* model, const tosac_runner_options* options,
                                 tosac_runner** runner) {
  return guarded([&]() -> Result<> {
    TRY(clear(runner, "runner"));
    TRY(require(model, "model"));
    const Graph& graph = model->model.graph;
    const Engine engine = TRY(Engine::open(TRY(read_options(options))));
    Execution execution = TRY(engine.prepare(model->model));
    const tosac_backend backend = public_backend(engine.backend());
    *runner = new tosac_runner{std::move(execution), backend, engine.device_name(),
                               types_of(graph, graph.inputs), types_of(graph, graph.outputs)};
    return {};
  });
}

void tosac_runner_destroy(tosac_runner* runner) { delete runner; }

tosac_status tosac_runner_run(tosac_runner* runner, const tosac_input* inputs, size_t input_count,
                              const tosac_output* outputs, size_t output_count) {
  return guarded([&]() -> Result<> {
    TRY(require(runner, "runner"));
    const std::vector<Tensor> tensors = TRY(read_inputs(inputs, input_count, runner->inputs));
    TRY(check_outputs(outputs, output_count, runner->outputs));
    const std::vector<Tensor> results = TRY(runner->execution.run(tensors));
    for (size_t i = 0; i < output_count; ++i) {
      CHECK(results[i].data.size() == outputs[i].size_bytes);
      std::ranges::copy(results[i].data.view(), static_cast<uint8_t*>(outputs[i].data));
    }
    return {};
  });
}

tosac_status tosac_runner_get_info(const tosac_runner* runner, tosac_runner_info* info) {
  return guarded([&]() -> Result<> {
    TRY(require(runner, "runner"));
    const tosac_runner_info ours = {.backend = runner->backend,
                                    .device_name = runner->device_name.c_str(),
                                    .last_run_ms = runner->execution.last_run_ms()};
    return write_sized(info, &ours, sizeof ours, "info");
  });
}
