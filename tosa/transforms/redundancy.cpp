// Passes that remove work which is done twice, or for nothing.

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "tosa/transforms/passes.h"
#include "tosa/transforms/rewriter.h"

namespace tosac {
namespace {

bool writes_variables(const Node& node) {
  return node.op == Op::VariableWrite || std::ranges::any_of(node.regions, [](const Graph& region) {
           return std::ranges::any_of(region.nodes, writes_variables);
         });
}

}  // namespace

// Constants are interned, so equal attributes have equal ids.
bool merge_duplicates(Graph& graph) {
  std::map<std::tuple<Op, std::vector<ValueId>, TensorType>, std::vector<ValueId>> seen;
  return Rewriter::run(graph, [&](Rewriter& r, const NodeView& node) {
    if (info(node.op()).has_effects() || node.op() == Op::Custom) return;
    const auto [first, is_new] = seen.try_emplace(
        {node.op(), node.node().operands, node.result_type()}, node.node().results);
    if (!is_new) r.replace_with(first->second);
  });
}

bool remove_dead_code(Graph& graph) {
  std::vector<bool> needed(graph.value_count());
  for (const Port& output : graph.outputs) needed[output.value.index] = true;
  const auto is_needed = [&](ValueId value) -> bool { return needed[value.index]; };
  std::vector<Node> live;
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (!writes_variables(node) && std::ranges::none_of(node.results, is_needed)) continue;
    for (const ValueId operand : node.operands) needed[operand.index] = true;
    live.push_back(std::move(node));
  }
  std::ranges::reverse(live);
  const bool changed = live.size() != graph.nodes.size();
  graph.nodes = std::move(live);
  return changed;
}

}  // namespace tosac
