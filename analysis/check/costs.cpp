#include "analysis/check/costs.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <tuple>

#include "analysis/check/traced.h"
#include "ethosu/estimate/estimate.h"
#include "ethosu/simulator/program.h"
#include "tosa/verifier.h"

namespace tosac::check {
namespace {

// A cascade's layers take turns, so a stripe may follow on from one so many layers back.
constexpr size_t kMaxCascadeLayers = 32;
constexpr Effort kSmallModel = {200, 500'000};

void add(const ethosu::OperationEstimate& operation, const ethosu::System& system,
         LayerCost& cost) {
  cost.cycles += operation.cycles;
  cost.npu_cycles += operation.npu_cycles;
  cost.macs += operation.macs;
  for (size_t port = 0; port < cost.access_cycles.size(); ++port)
    cost.access_cycles[port] += operation.ports[port].cycles;
  if (operation.bounding_port) cost.bounded_cycles[*operation.bounding_port] += operation.cycles;
  cost.sram_bytes =
      std::max(cost.sram_bytes,
               system.has_fast_scratch() ? operation.live.fast_scratch : operation.live.scratch);
}

// Adds a stream's time and memory. `layer_at` is called for each operation in order, with the
// word that starts it, and gives an index into the layers.
Result<> add_stream(const ethosu::Executable& executable, const ethosu::System& system,
                    const std::function<size_t(size_t word)>& layer_at, Performance& performance) {
  const ethosu::Estimate estimate = TRY(ethosu::estimate(executable, system));
  for (const ethosu::OperationEstimate& operation : estimate.operations) {
    add(operation, system, performance.layers[layer_at(operation.word)]);
    add(operation, system, performance.total);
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

// What the stripes and the slices of one layer have in common.
auto likeness(const ethosu::Kernel& kernel) {
  return std::tuple(kernel.kind, kernel.y.span, kernel.x.span, kernel.x.stride,
                    kernel.ofm.extent.width, kernel.ifm.stride_y, kernel.ofm.stride_y,
                    kernel.ifm.type.bytes, kernel.ofm.type.bytes,
                    kernel.kind == ethosu::KernelKind::Conv ? kernel.ifm.extent.depth : 0);
}

bool has_same_weights(const ethosu::Kernel& a, const ethosu::Kernel& b) {
  const auto place = [](const ethosu::Kernel& kernel) {
    const ethosu::Range& weights = kernel.streams[0].weights;
    return std::tuple(weights.region, weights.address, weights.bytes);
  };
  return a.has_records() && b.has_records() && place(a) == place(b);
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
  std::erase_if(performance.layers,
                [](const LayerCost& layer) { return layer.cycles == 0 && layer.macs == 0; });
  return {};
}

Result<> add_foreign_stream(const ethosu::Executable& executable, const ethosu::System& system,
                            size_t owner, const std::string& origin, Performance& performance) {
  const ethosu::Program program = TRY(ethosu::decode_program(executable.payload.view()));
  std::vector<const ethosu::Kernel*> latest;  // Per layer.
  std::map<size_t, size_t> layers;            // By the word of each kernel.
  const size_t first = performance.layers.size();
  for (const ethosu::Operation& operation : program.operations) {
    const auto* kernel = std::get_if<ethosu::Kernel>(&operation.action);
    if (kernel == nullptr) continue;
    size_t layer = latest.size();
    for (size_t back = 1; back <= std::min(latest.size(), kMaxCascadeLayers); ++back) {
      const size_t i = latest.size() - back;
      const bool is_previous = i == layers.rbegin()->second;
      if (likeness(*latest[i]) != likeness(*kernel) ||
          !(is_previous || has_same_weights(*latest[i], *kernel)))
        continue;
      layer = i;
      break;
    }
    const bool is_new = layer == latest.size();
    if (is_new) {
      latest.emplace_back();
      performance.layers.push_back({{std::string(name_of(kernel->kind)), "",
                                     fmt::format("word {}{}", operation.word, origin)},
                                    {owner}});
    }
    // A stripe adds pixels, and a slice only channels.
    if (const auto& extent = kernel->ofm.extent;
        is_new || has_same_weights(*latest[layer], *kernel))
      performance.layers[first + layer].pixels += int64_t{extent.height} * extent.width;
    latest[layer] = kernel;
    layers[operation.word] = layer;
  }
  if (latest.empty()) performance.layers.push_back({{"DMA", "", "word 0" + origin}, {owner}});
  // A DMA serves the kernel after it.
  const auto layer_at = [&](size_t word) {
    const auto next = layers.lower_bound(word);
    return next == layers.end() ? performance.layers.size() - 1 : first + next->second;
  };
  return add_stream(executable, system, layer_at, performance);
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
