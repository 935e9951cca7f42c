#include "analysis/execution.h"

#include <chrono>

#include "analysis/shaders.h"
#include "base/text.h"
#include "converter/convert.h"
#include "runtime/package/package.h"
#include "runtime/tuning/choices.h"
#include "shader/supply.h"
#include "tosa/reference/demands.h"

namespace tosac {
namespace {

Result<> check_inputs(const Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    return fail(Code::Usage, "the model has {} inputs, but {} were given", graph.inputs.size(),
                inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    if (inputs[i].type != graph.type(port.value)) {
      return malformed("input {} is {}, but {} was given", quote(port.name), graph.type(port.value),
                       inputs[i].type);
    }
  }
  return {};
}

runtime::DataGraphUse data_graph_use(Backend backend) {
  if (backend == Backend::Auto) return runtime::DataGraphUse::IfNative;
  return backend == Backend::DataGraph ? runtime::DataGraphUse::Required
                                       : runtime::DataGraphUse::Never;
}

// A runner's ports include the variables.
std::vector<Tensor> with_initial_state(const Graph& graph, std::span<const Tensor> inputs) {
  std::vector<Tensor> bound = initial_state(graph);
  bound.insert(bound.begin(), inputs.begin(), inputs.end());
  return bound;
}

}  // namespace

Backend preferred_backend(const runtime::DeviceInfo& device) {
  return device.data_graph == runtime::DataGraphSupport::Native ? Backend::DataGraph
                                                                : Backend::Compute;
}

Result<Graph> graph_for_kernels(Graph graph, const PassOptions& passes) {
  TRY(legalise(graph, passes));
  TRY(optimise(graph, passes));
  return graph;
}

Result<Package> package_of(const Model& model, const PassOptions& passes) {
  const SharedBytes vgf =
      model.vgf ? *model.vgf : SharedBytes(TRY(convert_to_vgf(model.graph, {passes})));
  const Graph source = model.vgf ? model.graph : TRY(shaders_as_converted(model.graph, passes));
  Package package = TRY(read_package(vgf, source));
  TRY(shader::copy_push_constants(source, package.graph));
  return package;
}

std::vector<Tensor> initial_state(const Graph& graph) {
  std::vector<Tensor> state;
  state.reserve(graph.variables.size());
  for (const Variable& variable : graph.variables) {
    state.push_back(variable.initial ? *variable.initial : zero_tensor(variable.type));
  }
  return state;
}

Execution::Execution(Graph graph, InterpreterOptions options)
    : graph_(std::move(graph)), options_(std::move(options)) {}

Result<std::vector<Tensor>> Execution::run(std::span<const Tensor> inputs) {
  TRY(check_inputs(graph_, inputs));
  if (!runner_) {
    const auto start = std::chrono::steady_clock::now();
    auto outputs = interpret(graph_, inputs, options_);
    last_run_ms_ =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    return outputs;
  }
  std::vector<Tensor> outputs = TRY(runner_->run(with_initial_state(graph_, inputs)));
  last_run_ms_ = runner_->last_execution_ms();
  outputs.resize(graph_.outputs.size());
  return outputs;
}

Engine::Engine(EngineOptions options, std::optional<runtime::Device> device)
    : options_(std::move(options)), device_(std::move(device)) {}

Result<Engine> Engine::open(EngineOptions options) {
  if (options.backend == Backend::Reference) return Engine(std::move(options), std::nullopt);
  options.device.data_graph = data_graph_use(options.backend);
  runtime::Device device = TRY(runtime::Device::open(options.device));
  options.backend = device.data_graph_enabled() ? Backend::DataGraph : Backend::Compute;
  options.plan.tuned.merge(runtime::load_choices(device));
  return Engine(std::move(options), std::move(device));
}

std::string Engine::device_name() const { return device_ ? device_->info().name : "CPU"; }

Result<Execution> Engine::prepare(const Model& model) const {
  TRY(require_static(model.graph));
  TRY(check_memory(model.graph));
  Execution execution(model.graph, options_.reference);
  if (backend() == Backend::Compute) {
    const Graph graph = TRY(graph_for_kernels(model.graph, options_.passes));
    execution.runner_ = TRY(runtime::Runner::compute(*device_, graph, options_.plan));
  } else if (backend() == Backend::DataGraph) {
    const Package package = TRY(package_of(model, options_.passes));
    execution.runner_ = TRY(runtime::Runner::data_graph(*device_, package));
  }
  return execution;
}

Result<runtime::Tuning> Engine::tune(const Model& model, std::span<const Tensor> inputs,
                                     const runtime::TuningOptions& options) const {
  CHECK(backend() == Backend::Compute);
  TRY(require_static(model.graph));
  TRY(check_memory(model.graph));
  TRY(check_inputs(model.graph, inputs));
  return runtime::tune(*device_, TRY(graph_for_kernels(model.graph, options_.passes)),
                       with_initial_state(model.graph, inputs), options);
}

}  // namespace tosac
