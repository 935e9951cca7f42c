#include "tosa/reference/demands.h"

#include <algorithm>

#include "base/limits.h"
#include "tosa/reference/interpreter.h"

namespace tosac {
namespace {

// Whoever runs a graph holds its inputs throughout, and each result goes after its last use.
int64_t peak_bytes(const Graph& graph) {
  const auto bytes_of = [&](ValueId value) { return graph.type(value).size_bytes(); };
  const std::vector<NodeId> producer = producers(graph);
  std::vector<int> uses = use_counts(graph);
  int64_t alive = 0;
  for (const Port& input : graph.inputs) alive += bytes_of(input.value);
  int64_t peak = alive;
  for (const Node& node : graph.nodes) {
    for (const ValueId result : node.results) alive += bytes_of(result);
    peak = std::max(peak, alive);
    for (const Graph& region : node.regions) peak = std::max(peak, alive + peak_bytes(region));
    for (const ValueId result : node.results) {
      if (uses[result.index] == 0) alive -= bytes_of(result);
    }
    for (const ValueId operand : node.operands) {
      if (--uses[operand.index] == 0 && producer[operand.index].valid()) alive -= bytes_of(operand);
    }
  }
  return peak;
}

}  // namespace

Result<> check_memory(const Graph& graph) {
  int64_t bytes = peak_bytes(graph);
  for (const Variable& variable : graph.variables) bytes += variable.type.size_bytes();
  return check_limit(Limit::MemoryBytes, bytes, "a run holds {} bytes of tensors at once");
}

Result<> check_reference_demands(const Graph& graph) {
  TRY(check_memory(graph));
  double work = 0;
  for (const Node& node : graph.nodes) work += reference_work({graph, node});
  return check_reference_work(work);
}

double reference_work(const NodeView& node) {
  constexpr double kWorkPerElement = 16;
  constexpr double kWorkPerNode = 4096;  // Even the smallest takes about a microsecond.
  return kWorkPerNode + kWorkPerElement * estimated_work(node);
}

Result<> check_reference_work(double work) {
  if (work <= static_cast<double>(limit(Limit::Work))) return {};
  return past_limit(Limit::Work, fmt::format("the reference's work comes to {:.0f}", work));
}

}  // namespace tosac
