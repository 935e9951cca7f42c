#include <algorithm>

#include "analysis/execution.h"
#include "api/boundary.h"

using namespace tosac;
using namespace tosac::api;

struct tosac_runner {
  Execution execution;
  tosac_backend backend;
  std::string device_name;
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
};

namespace {

// By tosac_backend.
constexpr Backend kBackends[] = {Backend::Auto, Backend::Compute, Backend::DataGraph,
                                 Backend::Reference};

Result<EngineOptions> read_options(const tosac_runner_options* given) {
  tosac_runner_options options = {};
  constexpr size_t kFirstSize = offsetof(tosac_runner_options, cache_dir);
  if (given != nullptr) TRY(read_sized(given, &options, sizeof options, kFirstSize, "options"));
  if (options.backend < 0 || options.backend >= std::ssize(kBackends)) {
    return fail(Code::Usage, "there is no back end {}", options.backend);
  }
  return EngineOptions{
      .backend = kBackends[options.backend],
      .device = {.selector = options.device != nullptr ? options.device : "",
                 .cache_dir = options.cache_dir != nullptr ? options.cache_dir : ""}};
}

std::vector<TensorType> types_of(const Graph& graph, std::span<const Port> ports) {
  std::vector<TensorType> types;
  for (const Port& port : ports) types.push_back(graph.type(port.value));
  return types;
}

template <typename Buffer>
Result<> check_buffers(std::string_view kind, const Buffer* buffers, size_t count,
                       std::span<const TensorType> types) {
  if (count != types.size()) {
    return fail(Code::Usage, "{}_count is {}, but must be {}", kind, count, types.size());
  }
  if (count > 0 && buffers == nullptr) return fail(Code::Usage, "{}s is null", kind);
  for (size_t i = 0; i < count; ++i) {
    if (buffers[i].data == nullptr) return fail(Code::Usage, "{}s[{}].data is null", kind, i);
    if (std::cmp_not_equal(buffers[i].size_bytes, types[i].size_bytes())) {
      return fail(Code::Usage, "{} {} is {}, which is {} bytes, but its buffer has {}", kind, i,
                  types[i], types[i].size_bytes(), buffers[i].size_bytes);
    }
  }
  return {};
}

// Kernels assume that a bool, an int4 or an int48 has nothing in its spare bits.
Result<> check_range(size_t input, const Tensor& tensor) {
  const DType type = tensor.type.dtype;
  if (info(type).bits == 8 * size_bytes(type)) return {};
  const Bytes bytes = tensor.data.view();
  for (size_t offset = 0; offset < bytes.size(); offset += size_bytes(type)) {
    const int64_t value =
        type == DType::Int48 ? load<int64_t>(bytes, offset) : load<int8_t>(bytes, offset);
    if (value < min_value(type) || value > max_value(type)) {
      return malformed("input {} is {}, but holds {}", input, tensor.type, value);
    }
  }
  return {};
}

}  // namespace

tosac_status tosac_runner_create(const tosac_model* model, const tosac_runner_options* options,
                                 tosac_runner** runner) {
  return guarded([&]() -> Result<> {
    TRY(clear(runner, "runner"));
    TRY(require(model, "model"));
    const Graph& graph = model->model.graph;
    const Engine engine = TRY(Engine::open(TRY(read_options(options))));
    Execution execution = TRY(engine.prepare(model->model));
    const auto backend =
        static_cast<tosac_backend>(std::ranges::find(kBackends, engine.backend()) - kBackends);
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
    TRY(check_buffers("input", inputs, input_count, runner->inputs));
    TRY(check_buffers("output", outputs, output_count, runner->outputs));
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < input_count; ++i) {
      const Bytes bytes(static_cast<const uint8_t*>(inputs[i].data), inputs[i].size_bytes);
      tensors.push_back({runner->inputs[i], SharedBytes::copy_of(bytes)});
      TRY(check_range(i, tensors.back()));
    }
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
