#include "ethosu/compiler/compiler.h"

#include <algorithm>

#include "ethosu/compiler/emitter.h"
#include "ethosu/compiler/lowering.h"
#include "ethosu/compiler/scheduler.h"
#include "tosa/verifier.h"

namespace tosac::ethosu {
namespace {

using compiler::Network;
using compiler::Schedule;

std::vector<IoTensor> ports_of(const Graph& graph, std::span<const Port> ports,
                               std::span<const size_t> buffers, const Schedule& schedule) {
  std::vector<IoTensor> tensors(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const TensorType& type = graph.type(ports[i].value);
    std::ranges::copy_backward(type.shape, tensors[i].shape.end());
    tensors[i].element_bytes = size_bytes(type.dtype);
    tensors[i].offset_bytes = schedule.storages[buffers[i]].address.offset;
  }
  return tensors;
}

Result<> list_refusals(std::span<const CutOperator> cuts, std::span<const Layer> layers) {
  std::vector<std::string> notes;
  for (const CutOperator& cut : cuts)
    notes.push_back(fmt::format("{}: {}, so leave it to the CPU", cut.name, cut.reason));
  for (const Layer& layer : layers) {
    if (!layer.refusal) continue;
    notes.push_back(
        fmt::format("{}: {}; {}", layer.name, layer.refusal->limit, layer.refusal->remedy));
  }
  if (notes.empty()) return {};
  Failure failure = unsupported("the NPU cannot run {} of the model's operators", notes.size());
  failure.error().notes = std::move(notes);
  return failure;
}

std::vector<Stretch> stretches_of(std::span<const Layer> layers, const Network& network,
                                  const Schedule& schedule, std::span<const size_t> job_ends) {
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < job_ends.size(); ++i) {
    const size_t layer =
        std::ranges::upper_bound(layers, schedule.jobs[i].kernel, {}, &Layer::kernels_end) -
        layers.begin();
    const bool rearranges =
        network.buffers[network.kernels[schedule.jobs[i].kernel].output.buffer].is_rearranged;
    if (stretches.empty() || stretches.back().layer != layer ||
        stretches.back().rearranges != rearranges) {
      stretches.push_back({layer, rearranges});
    }
    stretches.back().words_end = job_ends[i];
  }
  return stretches;
}

Result<Executable> build(const PreparedGraph& prepared, const System& system, Goal goal,
                         Compilation& record) {
  const Graph& graph = prepared.graph;
  if (graph.outputs.empty() && prepared.cuts.empty())
    return unsupported("the graph has no outputs");
  auto [network, layers] = compiler::lower(graph, system, goal, prepared.cuts.empty());
  record.layers = std::move(layers);
  TRY(list_refusals(prepared.cuts, record.layers));
  Schedule schedule = TRY(make_schedule(network, system, goal));
  // ExecuTorch's blocks give offsets as int32.
  if (const int64_t largest = std::max(
          {schedule.scratch_bytes, schedule.fast_scratch_bytes, std::ssize(schedule.constants)});
      largest > INT32_MAX) {
    return unsupported(
        "the model needs {} bytes in one region of memory, but the limit is 2 GiB; use smaller "
        "tensors, or --optimise size",
        largest);
  }
  compiler::Emitted emitted = TRY(emit(*system.accelerator, network, schedule));
  record.stretches = stretches_of(record.layers, network, schedule, emitted.job_ends);
  return Executable{SharedBytes(std::move(emitted.payload)),
                    SharedBytes(std::move(schedule.constants)),
                    schedule.scratch_bytes,
                    schedule.fast_scratch_bytes,
                    ports_of(graph, graph.inputs, network.inputs, schedule),
                    ports_of(graph, graph.outputs, network.outputs, schedule)};
}

}  // namespace

Result<PreparedGraph> prepare(Graph graph, const PassOptions& passes) {
  if (!is_static(graph)) return unsupported("the NPU needs every dimension to be known");
  std::vector<CutOperator> cuts = TRY(legalise_partly(graph, passes));
  TRY(optimise(graph, passes));
  return PreparedGraph{std::move(graph), std::move(cuts)};
}

Compilation compile_prepared(const PreparedGraph& prepared, const System& system, Goal goal) {
  Compilation compilation;
  compilation.executable = build(prepared, system, goal, compilation);
  return compilation;
}

Result<Executable> compile(Graph graph, const CompileOptions& options) {
  const PreparedGraph prepared = TRY(prepare(std::move(graph), options.passes));
  return compile_prepared(prepared, options.system, options.goal).executable;
}

}  // namespace tosac::ethosu
