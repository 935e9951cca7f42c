#include "analysis/artifact.h"

#include <algorithm>

#include "analysis/shaders.h"
#include "base/text.h"
#include "converter/convert.h"
#include "runtime/package/package.h"
#include "shader/partition.h"
#include "tosa/reference/demands.h"
#include "tosa/subgraph.h"
#include "tosa/transforms/passes.h"

namespace tosac {
namespace {

Result<std::vector<Tensor>> run_once(const Engine& engine, const Model& model,
                                     std::span<const Tensor> inputs) {
  return TRY(engine.prepare(model)).run(inputs);
}

Result<std::vector<Tensor>> run_alone(const runtime::Device& device, const NodeView& node,
                                      std::span<const Tensor> inputs) {
  const NodeId id(&node.node() - node.graph().nodes.data());
  const Subgraph part = subgraph(node.graph(), {&id, 1}, node.node().results);
  std::vector<Tensor> given;
  given.reserve(part.sources.size());
  for (const ValueId source : part.sources) {
    given.push_back(inputs[std::ranges::find(node.inputs(), source) - node.inputs().begin()]);
  }
  return TRY(runtime::Runner::compute(device, part.graph)).run(given);
}

// The reference would run them, and they may well have no code.
void drop_dead_shaders(Graph& graph) {
  const size_t count = shader::all_shaders(graph).size();
  if (count == 0) return;
  Graph live = graph;
  remove_dead_code(live);
  if (shader::all_shaders(live).size() < count) graph = std::move(live);
}

// Runs `artifact` as if it were `graph`, whose ports it must have. It takes the shapes of `inputs`.
Result<std::vector<Tensor>> run_artifact(const Engine& engine, Model& artifact, const Graph& graph,
                                         std::vector<Tensor> inputs, bool may_resize) {
  std::vector<Shape> shapes = input_shapes(artifact.graph);
  if (shapes.size() != inputs.size() || artifact.graph.outputs.size() != graph.outputs.size()) {
    return malformed("its inputs and outputs number {} and {}, but the model's {} and {}",
                     shapes.size(), artifact.graph.outputs.size(), inputs.size(),
                     graph.outputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape& shape = inputs[i].type.shape;
    const Port& input = artifact.graph.inputs[i];
    if (both_scalar(shape, shapes[i])) shape = shapes[i];
    if (may_resize || compatible(shape, shapes[i])) shapes[i] = shape;
    // A VGF has no int4 ports, but int8 ones with the same bytes.
    const DType port = artifact.graph.type(input.value).dtype;
    if (inputs[i].type.dtype == DType::Int4 && port == DType::Int8) inputs[i].type.dtype = port;
    if (inputs[i].type.dtype != port || shape != shapes[i]) {
      return malformed("the artifact's input {} {} differs from the model's: it is {}, not {}", i,
                       quote(input.name), artifact.graph.type(input.value),
                       graph.type(graph.inputs[i].value));
    }
  }
  TRY(set_input_shapes(artifact, shapes));
  std::vector<Tensor> outputs = TRY(run_once(engine, artifact, inputs));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [dtype, shape] = graph.type(graph.outputs[i].value);
    TensorType& type = outputs[i].type;
    if (both_scalar(shape, type.shape)) type.shape = shape;
    if (dtype == DType::Int4 && type.dtype == DType::Int8) type.dtype = dtype;
  }
  return outputs;
}

}  // namespace

bool both_scalar(const Shape& a, const Shape& b) {
  const auto is_scalar = [](const Shape& shape) { return shape.empty() || shape == Shape{1}; };
  return is_scalar(a) && is_scalar(b);
}

Result<Model> default_artifact(const Model& model, const PassOptions& passes) {
  if (model.vgf) return model;
  const SharedBytes vgf(TRY(convert_to_vgf(model.graph, {passes})));
  const Graph source = TRY(shaders_as_converted(model.graph, passes));
  if (source.nodes.empty()) return load_model(vgf);
  // The user has never seen this file, so its shaders go by the model's names.
  Package package = TRY(read_package(vgf, source));
  return Model{std::move(package.graph), vgf};
}

Result<Validation> validate_artifact(const Engine& engine, const Graph& model, Model artifact,
                                     std::vector<Tensor> inputs, const ArtifactOptions& options) {
  TRY(within(options.model_name, check_reference_demands(model)));
  Graph graph = model;
  if (!graph.variables.empty() && artifact.graph.variables.empty()) {
    for (Tensor& state : initial_state(graph)) inputs.push_back(std::move(state));
    TRY(within(options.model_name, legalise(graph)));
  }
  TRY(within(options.artifact_name,
             hand_on_push_constants(graph, artifact.graph, {.skip = options.skipped_passes})));
  drop_dead_shaders(graph);
  const std::vector<Tensor> actual = TRY(within(
      options.artifact_name, run_artifact(engine, artifact, graph, inputs, options.may_resize)));
  const Executor executor = [&](const Graph& part, std::span<const Tensor> part_inputs) {
    return run_once(engine, Model{part}, part_inputs);
  };
  ValidationOptions judging{options.tolerance, options.progress,
                            Artifact{&artifact.graph, options.skipped_passes}};
  if (const runtime::Device* device = engine.device()) {
    judging.run_shader = std::bind_front(run_alone, *device);
  }
  return within(options.model_name, validate(graph, inputs, actual, executor, judging));
}

}  // namespace tosac
