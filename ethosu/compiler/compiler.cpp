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

}  // namespace

Result<Executable> compile(Graph graph, const CompileOptions& options) {
  if (!is_static(graph)) return unsupported("the NPU needs every dimension to be known");
  std::vector<std::string> refusals = TRY(legalise_partly(graph, options.passes));
  for (std::string& refusal : refusals) refusal += ", so leave it to the CPU";
  TRY(optimise(graph, options.passes));
  if (graph.outputs.empty() && refusals.empty()) return unsupported("the graph has no outputs");
  const Network network = TRY(compiler::lower(graph, std::move(refusals)));
  Schedule schedule = TRY(make_schedule(network, options.system, options.goal));
  // ExecuTorch's blocks give offsets as int32.
  if (const int64_t largest = std::max(
          {schedule.scratch_bytes, schedule.fast_scratch_bytes, std::ssize(schedule.constants)});
      largest > INT32_MAX) {
    return unsupported(
        "the model needs {} bytes in one region of memory, but the limit is 2 GiB; use smaller "
        "tensors, or --optimise size",
        largest);
  }
  std::vector<uint8_t> payload = TRY(emit(*options.system.accelerator, network, schedule));
  return Executable{SharedBytes(std::move(payload)),
                    SharedBytes(std::move(schedule.constants)),
                    schedule.scratch_bytes,
                    schedule.fast_scratch_bytes,
                    ports_of(graph, graph.inputs, network.inputs, schedule),
                    ports_of(graph, graph.outputs, network.outputs, schedule)};
}

}  // namespace tosac::ethosu
