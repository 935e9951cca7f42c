#include "analysis/ethosu.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "ethosu/simulator/checks/checks.h"
#include "ethosu/simulator/simulator.h"
#include "tosa/reference/demands.h"

namespace tosac {
namespace {

// Which of the graph's inputs its outputs depend on.
std::vector<size_t> needed_inputs(const Graph& graph) {
  std::vector<bool> needed(graph.value_count());
  for (const Port& output : graph.outputs) needed[output.value.index] = true;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.results, [&](ValueId id) { return needed[id.index]; })) continue;
    for (const ValueId operand : node.operands) needed[operand.index] = true;
  }
  std::vector<size_t> positions;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (needed[graph.inputs[i].value.index]) positions.push_back(i);
  }
  return positions;
}

Result<> check_port(std::string_view role, size_t position, const ethosu::IoTensor& port,
                    const Graph& graph, const Port& counterpart) {
  const TensorType& type = graph.type(counterpart.value);
  if (!is_float(type.dtype) && fits(type.shape, size_bytes(type.dtype), port)) return {};
  return malformed("the artifact's {} {} differs from the model's {}: it is {}, not {}", role,
                   position, quote(counterpart.name), type_of(port), type);
}

// Runs `executable` as if it were `graph`, whose ports it must have.
Result<std::vector<Tensor>> run_as(const Graph& graph, const ethosu::Executable& executable,
                                   std::span<const Tensor> inputs) {
  const std::vector<size_t> positions =
      executable.inputs.size() == inputs.size()
          ? std::vector(std::from_range, std::views::iota(size_t{0}, inputs.size()))
          : needed_inputs(graph);
  if (executable.inputs.size() != positions.size() ||
      executable.outputs.size() != graph.outputs.size()) {
    return malformed("its inputs and outputs number {} and {}, but the model's {} and {}",
                     executable.inputs.size(), executable.outputs.size(), inputs.size(),
                     graph.outputs.size());
  }
  std::vector<Bytes> bytes(positions.size());
  for (size_t i = 0; i < positions.size(); ++i) {
    TRY(check_port("input", i, executable.inputs[i], graph, graph.inputs[positions[i]]));
    bytes[i] = inputs[positions[i]].data.view();
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    TRY(check_port("output", i, executable.outputs[i], graph, graph.outputs[i]));
  }
  std::vector<Tensor> outputs = TRY(run_executable(executable, bytes));
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].type = graph.type(graph.outputs[i].value);
  return outputs;
}

}  // namespace

TensorType type_of(const ethosu::IoTensor& port) {
  constexpr DType kBySize[] = {DType::Int8, DType::Int16, DType::Int32, DType::Int48};
  return {kBySize[std::countr_zero(static_cast<unsigned>(port.element_bytes))],
          Shape(port.shape.begin(), port.shape.end())};
}

bool fits(const Shape& shape, int element_bytes, const ethosu::IoTensor& port) {
  const auto without_ones = std::views::filter([](int64_t size) { return size != 1; });
  return element_bytes == port.element_bytes &&
         std::ranges::equal(shape | without_ones, port.shape | without_ones);
}

Result<std::vector<Tensor>> run_executable(const ethosu::Executable& executable,
                                           std::span<const Bytes> inputs) {
  TRY(ethosu::check_executable(executable));
  std::vector<std::vector<uint8_t>> results = TRY(ethosu::simulate(executable, inputs));
  std::vector<Tensor> outputs(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    outputs[i] = {type_of(executable.outputs[i]), SharedBytes(std::move(results[i]))};
  }
  return outputs;
}

Result<Validation> validate_executable(const Graph& model, const ethosu::Executable& executable,
                                       std::vector<Tensor> inputs,
                                       const ethosu::CompileOptions& compiling,
                                       const ArtifactOptions& options) {
  TRY(within(options.model_name, check_reference_demands(model)));
  Graph graph = model;
  if (!graph.variables.empty()) {
    inputs.append_range(initial_state(graph));
    TRY(within(options.model_name, legalise(graph)));
  }
  const std::vector<Tensor> actual =
      TRY(within(options.artifact_name, run_as(graph, executable, inputs)));
  const Executor executor = [&](const Graph& part, std::span<const Tensor> part_inputs) {
    return ethosu::compile(part, compiling).and_then([&](const ethosu::Executable& compiled) {
      return run_as(part, compiled, part_inputs);
    });
  };
  return within(options.model_name,
                validate(graph, inputs, actual, executor, {options.tolerance, options.progress}));
}

}  // namespace tosac
