#include "converter/lowering_report.h"

#include <map>

#include "converter/convert.h"
#include "tosa/transforms/passes.h"

namespace tosac {
namespace {

// The node alone. Its operands become inputs, unless they are constants.
Graph isolated(const Graph& graph, Node node) {
  Graph alone;
  alone.variables = graph.variables;
  for (ValueId& operand : node.operands) {
    operand = graph.is_constant(operand)
                  ? alone.add_constant(graph.constant(operand))
                  : alone.add_input(graph.type(operand), fmt::format("{}", alone.inputs.size()));
  }
  for (ValueId& result : node.results) {
    result = alone.add_value(graph.type(result), graph.value(result).name);
    alone.outputs.push_back({fmt::format("{}", alone.outputs.size()), result});
  }
  alone.nodes.push_back(std::move(node));
  return alone;
}

}  // namespace

std::vector<Result<>> lowering_verdicts(const Graph& graph, const spirv::EncodeOptions& encoding) {
  std::vector<Result<>> verdicts(graph.nodes.size());
  const ConvertOptions options{.encoding = encoding};
  if (convert_to_vgf_pieces(graph, options)) return verdicts;
  // What is folded or unused needs no lowering, and a loop's trip count may come from folding.
  Graph simplified = graph;
  fold_constants(simplified);
  remove_dead_code(simplified);
  const std::vector<NodeId> producer = producers(graph);
  for (const Node& node : simplified.nodes) {
    if (node.results.empty()) continue;
    const Result<Pieces> converted = convert_to_vgf_pieces(isolated(simplified, node), options);
    if (!converted) verdicts[producer[node.results[0].index].index] = Failure(converted.error());
  }
  return verdicts;
}

}  // namespace tosac
