#include "analysis/check/costs.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "analysis/check/stream_layers.h"
#include "analysis/check/traced.h"
#include "ethosu/estimate/estimate.h"
#include "tosa/verifier.h"

namespace tosac::check {
namespace {

constexpr Effort kSmallModel = {200, 500'000};

LayerCost cost_of(const ethosu::OperationEstimate& operation, const ethosu::System& system) {
  LayerCost cost = {.cycles = operation.cycles,
                    .npu_cycles = operation.npu_cycles,
                    .macs = operation.macs,
                    .access_cycles = {operation.ports[0].cycles, operation.ports[1].cycles},
                    .sram_bytes = system.has_fast_scratch() ? operation.live.fast_scratch
                                                            : operation.live.scratch};
  if (operation.bounding_port) cost.bounded_cycles[*operation.bounding_port] = operation.cycles;
  return cost;
}

void add(const LayerCost& more, LayerCost& cost) {
  cost.cycles += more.cycles;
  cost.npu_cycles += more.npu_cycles;
  cost.macs += more.macs;
  for (size_t port = 0; port < cost.access_cycles.size(); ++port) {
    cost.access_cycles[port] += more.access_cycles[port];
    cost.bounded_cycles[port] += more.bounded_cycles[port];
  }
  cost.sram_bytes = std::max(cost.sram_bytes, more.sram_bytes);
}

// Adds a stream's time and memory. `layer_at` is called for each operation in order, with the
// word that starts it, and gives an index into the layers.
Result<> add_stream(const ethosu::Executable& executable, const ethosu::System& system,
                    const std::function<size_t(size_t word)>& layer_at, Performance& performance) {
  const ethosu::Estimate estimate = TRY(ethosu::estimate(executable, system));
  for (const ethosu::OperationEstimate& operation : estimate.operations) {
    const LayerCost cost = cost_of(operation, system);
    add(cost, performance.layers[layer_at(operation.word)]);
    add(cost, performance.total);
    const int64_t live_bytes = operation.live.scratch + operation.live.fast_scratch;
    performance.peak_live_bytes = std::max(performance.peak_live_bytes, live_bytes);
    performance.live_byte_cycles += static_cast<double>(live_bytes) * operation.cycles;
  }
  performance.command_bytes += estimate.command_bytes;
  performance.weights_bytes += estimate.constant_bytes;
  performance.scratch_bytes = std::max(performance.scratch_bytes, estimate.size.scratch);
  performance.fast_scratch_bytes =
      std::max(performance.fast_scratch_bytes, estimate.size.fast_scratch);
  return {};
}

// Per layer, the one that its rearranging copies are for: itself, if no TRANSPOSE or REVERSE is.
std::vector<size_t> rearrangers(const Graph& graph, std::span<const ethosu::Layer> layers) {
  std::map<ValueId, size_t> causes;
  std::vector<size_t> found;
  found.reserve(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    std::vector<ValueId> read;
    for (const NodeId id : layers[i].nodes) read.append_range(graph.node(id).operands);
    if (layers[i].nodes.empty())
      read = {graph.outputs[graph.outputs.size() - (layers.size() - i)].value};
    const auto cause = std::ranges::find_if(read, [&](ValueId id) { return causes.contains(id); });
    found.push_back(cause == read.end() ? i : causes[*cause]);
    if (layers[i].nodes.size() != 1) continue;
    const NodeView node(graph, graph.node(layers[i].nodes[0]));
    if (node.op() == Op::Transpose || node.op() == Op::Reverse) causes[node.result()] = i;
    if ((node.op() == Op::Reshape || node.op() == Op::Slice) && found[i] != i)
      causes[node.result()] = found[i];
  }
  return found;
}

LayerCost describe(const Graph& graph, std::span<const ethosu::Layer> layers, size_t position,
                   std::span<const Operator> operators) {
  const ethosu::Layer& layer = layers[position];
  if (layer.nodes.empty())
    return {
        {"copy to output", graph.outputs[graph.outputs.size() - (layers.size() - position)].name}};
  LayerCost cost;
  for (const NodeId id : layer.nodes) {
    const size_t source = TracedGraph::source_of(graph.node(id).origin);
    if (!std::ranges::contains(cost.operators, source)) cost.operators.push_back(source);
  }
  cost.id = operators[cost.operators[0]].id;
  // TOSA's serialiser calls a sum "layer-12", and gives the user's name to its RESCALE.
  for (const size_t source : cost.operators) {
    const std::string& name = operators[source].id.name;
    if (cost.id.name.starts_with("layer-") && !name.empty()) cost.id.name = name;
  }
  cost.id.type = format_as(graph.node(layer.nodes[0]).op);
  if (const std::vector<ValueId>& results = graph.node(layer.nodes[0]).results; !results.empty()) {
    const TensorType& type = graph.type(results[0]);
    cost.pixels =
        type.element_count() / (type.shape.empty() ? 1 : std::max<int64_t>(type.shape.back(), 1));
  }
  return cost;
}

}  // namespace

Result<> add_compilation(const Graph& prepared, const ethosu::Compilation& compilation,
                         const ethosu::System& system, std::span<const Operator> operators,
                         Performance& performance) {
  const size_t first = performance.layers.size();
  for (size_t i = 0; i < compilation.layers.size(); ++i) {
    performance.layers.push_back(describe(prepared, compilation.layers, i, operators));
  }
  const std::vector<size_t> causes = rearrangers(prepared, compilation.layers);
  const auto layer_at = [&](size_t word) {
    const auto after =
        std::ranges::upper_bound(compilation.stretches, word, {}, &ethosu::Stretch::words_end);
    const ethosu::Stretch& stretch = after == compilation.stretches.end() ? after[-1] : *after;
    const bool is_copy = stretch.rearranges || compilation.layers[stretch.layer].nodes.empty();
    return first + (is_copy ? causes[stretch.layer] : stretch.layer);
  };
  TRY(add_stream(*compilation.executable, system, layer_at, performance));
  const auto is_free = [](const LayerCost& layer) { return layer.cycles == 0 && layer.macs == 0; };
  std::vector<LayerCost>& layers = performance.layers;
  layers.erase(std::remove_if(layers.begin() + first, layers.end(), is_free), layers.end());
  return {};
}

Result<Performance> measure_foreign_stream(const ethosu::Executable& executable,
                                           const ethosu::System& system,
                                           const std::string& origin) {
  Performance performance;
  const ethosu::Program program = TRY(ethosu::decode_program(executable.payload.view()));
  std::map<size_t, size_t> layers;  // By the word of each of their operations.
  for (const StreamLayer& layer : find_layers(program, executable).layers) {
    for (const size_t each : layer.operations)
      layers[program.operations[each].word] = performance.layers.size();
    performance.layers.push_back({.id = {std::string(layer.type), "", layer.origin + origin},

                                  .pixels = layer.extent.height * layer.extent.width});
  }
  if (layers.empty()) performance.layers.push_back({{"DMA", "", "word 0" + origin}});
  // A DMA of constants serves the layer after it.
  const auto layer_at = [&](size_t word) {
    const auto next = layers.lower_bound(word);
    return next == layers.end() ? performance.layers.size() - 1 : next->second;
  };
  TRY(add_stream(executable, system, layer_at, performance));
  return performance;
}

void add_call(const Performance& stream, size_t owner, Performance& performance) {
  for (const LayerCost& layer : stream.layers) {
    performance.layers.push_back(layer);
    performance.layers.back().operators = {owner};
  }
  add(stream.total, performance.total);
  performance.live_byte_cycles += stream.live_byte_cycles;
  performance.command_bytes += stream.command_bytes;
  performance.weights_bytes += stream.weights_bytes;
  for (const auto most : {&Performance::scratch_bytes, &Performance::fast_scratch_bytes,
                          &Performance::peak_live_bytes})
    performance.*most = std::max(performance.*most, stream.*most);
}

void Effort::add(const Graph& graph, const Node& node) {
  ++nodes;
  for (const ValueId operand : node.operands) {
    if (graph.is_constant(operand)) constant_bytes += graph.type(operand).size_bytes();
  }
}

bool is_small(const Graph& graph) {
  Effort effort;
  for (const Node& node : graph.nodes) effort.add(graph, node);
  return !effort.exceeds(kSmallModel);
}

std::optional<Performance> try_compiling(Graph graph, const ethosu::CompileOptions& options) {
  if (!verify(graph)) return std::nullopt;
  const Result<ethosu::Executable> executable = ethosu::compile(std::move(graph), options);
  Performance performance = {.layers = {{}}};
  if (!executable ||
      !add_stream(*executable, options.system, [](size_t) { return 0; }, performance))
    return std::nullopt;
  return performance;
}

}  // namespace tosac::check
