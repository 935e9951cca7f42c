#include "runtime/runner.h"

namespace tosac::runtime {
namespace {

std::vector<PortInfo> describe(const Graph& graph, std::span<const Port> ports) {
  std::vector<PortInfo> infos;
  for (const Port& port : ports) infos.push_back({port.name, graph.type(port.value)});
  return infos;
}

}  // namespace

Result<Runner> Runner::compute(const Device& device, const Graph& graph,
                               const plan::Options& options) {
  return compute(device, TRY(plan::make_plan(graph, device.info().caps, options)),
                 describe(graph, graph.inputs), describe(graph, graph.outputs));
}

}  // namespace tosac::runtime
