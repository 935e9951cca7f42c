#include <algorithm>

#include "analysis/check/check.h"
#include "analysis/ethosu.h"
#include "analysis/inspect/findings.h"
#include "analysis/inspect/summary.h"
#include "analysis/random_inputs.h"
#include "converter/formats.h"
#include "runtime/plan/plan.h"
#include "shader/compile.h"
#include "shader/lower_tensors.h"
#include "shader/partition.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/uses.h"
#include "tosa/reference/interpreter.h"
#include "tosa/verifier.h"

namespace tosac::fuzz {
namespace {

constexpr double kMaxWork = 100'000;

// In elements, with each region counted once.
double work_of(const Graph& graph) {
  double work = 0;
  for (size_t i = 0; i < graph.value_count(); ++i) {
    const TensorType& type = graph.type(ValueId(i));
    if (is_static(type.shape)) work += static_cast<double>(type.element_count());
  }
  for (const Variable& variable : graph.variables) {
    if (is_static(variable.type.shape)) work += static_cast<double>(variable.type.element_count());
  }
  for (const Node& node : graph.nodes) {
    if (node.regions.empty() && is_static(graph)) work += estimated_work({graph, node});
    for (const Graph& region : node.regions) work += work_of(region);
  }
  return work;
}

bool is_small(const Graph& graph) { return work_of(graph) <= kMaxWork; }
bool can_run(const Graph& graph) { return require_static(graph) && is_small(graph); }

Result<> write_and_read(const Graph& graph, Format format) {
  if (!is_small(graph)) return {};
  const SharedBytes file(joined(TRY(write_model(graph, format))));
  std::ignore = TRY(must_within_limits("what tosac writes, it reads", load_model(file)));
  return {};
}

Result<> summarise(const Graph& graph) {
  inspect::summarise(graph);
  if (is_small(graph)) inspect::find_waste(graph, {});
  return {};
}

Result<> resize(Model model) {
  std::vector<Shape> shapes = input_shapes(model.graph);
  for (Shape& shape : shapes) {
    std::ranges::replace(shape, kUnknown, 2);
    if (shape.size() > 1 && shape[1] < INT32_MAX) shape[1] += 2;
  }
  return set_input_shapes(model, shapes);
}

Result<> transform_and_run(const Graph& graph) {
  if (!can_run(graph)) return {};
  const std::vector<Tensor> inputs = random_inputs(graph, 0).tensors;
  const std::vector<Tensor> expected = TRY(interpret(graph, inputs));
  Graph optimised = graph;
  TRY(optimise(optimised));
  const std::vector<Tensor> actual =
      TRY(must_within_limits("transforms keep a model", interpret(optimised, inputs)));
  for (size_t i = 0; i < expected.size(); ++i) {
    // A float may differ in the bits of a NaN.
    if (!is_float(expected[i].type.dtype) && actual[i] != expected[i]) {
      broken("transforms keep integer results", graph.outputs[i].name);
    }
  }
  return {};
}

Result<> plan_kernels(Graph graph, const plan::DeviceCaps& device) {
  if (!can_run(graph)) return {};
  TRY(legalise(graph));
  TRY(optimise(graph));
  std::ignore = TRY(plan::make_plan(graph, device));
  return {};
}

Result<> lower_shaders(const Graph& graph) {
  for (const NodeView& node : shader::all_shaders(graph)) {
    shader::Description description = TRY(shader::describe(node));
    // GLSL would only reach glslang, which is not built with the sanitizers.
    if (description.language != shader::Language::Spirv || !is_static(graph)) continue;
    shader::Compiled compiled = TRY(shader::compile(node, std::move(description)));
    shader::use_one_set(compiled);
    std::map<uint32_t, TensorType> tensors;
    for (const shader::Variable& variable : compiled.reflection.variables) {
      if (variable.descriptor != shader::Descriptor::Tensor) continue;
      const auto bound = bound_at(node, compiled.description, variable.location);
      tensors[variable.id] = node.graph().type(bound->value);
    }
    if (!tensors.empty()) std::ignore = TRY(shader::lower_tensors(compiled.module, tensors, {}));
  }
  return {};
}

Result<> compile_and_simulate(const Graph& graph, std::string_view npu) {
  if (!can_run(graph)) return {};
  const ethosu::System system = ethosu::default_system(*ethosu::find_accelerator(npu));
  const ethosu::Executable executable = TRY(ethosu::compile(graph, {system}));
  if (!graph.variables.empty()) return {};
  const std::vector<Tensor> inputs = random_inputs(graph, 0).tensors;
  const std::vector<Tensor> expected = TRY(interpret(graph, inputs));
  std::vector<Bytes> bytes;
  bytes.reserve(inputs.size());
  for (const Tensor& input : inputs) bytes.push_back(input.data.view());
  const std::vector<Tensor> actual =
      TRY(must_within_limits("tosac's streams run", run_executable(executable, bytes)));
  if (!std::ranges::equal(actual, expected, {}, &Tensor::data, &Tensor::data)) {
    broken("the simulator agrees with the reference", npu);
  }
  return {};
}

Result<> advise(const Graph& graph) {
  if (!can_run(graph)) return {};
  std::ignore = TRY(check::check_for_npu(graph, {TRY(load_profile("ethos-u65-256")), true}));
  return {};
}

}  // namespace

Result<> use_model(const inspect::Document& document, Choice choice) {
  const Model& model = std::get<Model>(document.contents);
  const Graph& graph = model.graph;
  TRY(lower_shaders(graph));
  const plan::DeviceCaps software = {.is_cpu = true,
                                     .row_loads = true,
                                     .integer_dot_product = true,
                                     .buffer_addresses = true,
                                     .subgroup_size = 8};
  // Only glslang could judge GLSL, and a VGF needs it compiled.
  const bool has_shaders = !shader::all_shaders(graph).empty();
  return run_chosen(
      choice,
      {[&] { return write_and_read(graph, Format::Tosa); },
       [&] { return write_and_read(graph, Format::Json); },
       [&] { return write_and_read(graph, Format::Mlir); },
       [&] { return has_shaders ? Result<>() : write_and_read(graph, Format::Vgf); },
       [&] { return summarise(graph); }, [&] { return draw(document); },
       [&] { return is_small(graph) ? compare_with_itself(document) : Result<>(); },
       [&] { return resize(model); }, [&] { return transform_and_run(graph); },
       [&] { return plan_kernels(graph, {}); }, [&] { return plan_kernels(graph, software); },
       [&] { return compile_and_simulate(graph, "ethos-u55-128"); },
       [&] { return compile_and_simulate(graph, "ethos-u85-256"); },
       [&] { return advise(graph); }});
}

}  // namespace tosac::fuzz
