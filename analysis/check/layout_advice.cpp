#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/check/advice.h"
#include "analysis/check/costs.h"
#include "analysis/check/stand_ins.h"
#include "analysis/check/traced.h"
#include "base/text.h"

namespace tosac::check {
namespace {

constexpr size_t kMaxLayouts = 6;
// Of a large model, only so much beside a TRANSPOSE is compiled again.
constexpr Effort kNeighbours = {8, 100'000};

// The port that a value stands for, where no more than a change of scale or type lies between. None
// if anything else reads what does, as that would need a TRANSPOSE in turn.
using PortsBeside = std::map<ValueId, const Port*>;

PortsBeside ports_beside(const Graph& graph, bool are_inputs) {
  const std::vector<int> uses = use_counts(graph);
  PortsBeside found;
  for (const Port& port : are_inputs ? graph.inputs : graph.outputs) {
    if (uses[port.value.index] == 1) found.emplace(port.value, &port);
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const NodeView node(graph, graph.nodes[are_inputs ? i : graph.nodes.size() - 1 - i]);
    if (node.op() != Op::Rescale && node.op() != Op::Cast) continue;
    const auto near = found.find(are_inputs ? node.input() : node.result());
    const ValueId far = are_inputs ? node.result() : node.input();
    if (near != found.end() && uses[far.index] == 1) found.emplace(far, near->second);
  }
  return found;
}

const Port* port_of(const PortsBeside& ports, ValueId value) {
  const auto found = ports.find(value);
  return found != ports.end() ? found->second : nullptr;
}

// The nodes from `start` on in one direction, as far as is cheap.
std::vector<NodeId> neighbours(const Graph& graph, size_t start, bool forwards) {
  std::vector<NodeId> nodes;
  Effort effort;
  for (size_t i = start; i < graph.nodes.size(); forwards ? ++i : --i) {
    effort.add(graph, graph.nodes[i]);
    // A sum cannot be stored before its RESCALE.
    if (i != start && effort.exceeds(kNeighbours) &&
        graph.nodes[forwards ? i : i + 1].op != Op::Rescale)
      break;
    nodes.emplace_back(i);
  }
  std::ranges::sort(nodes);
  return nodes;
}

// In cycles. Without the TRANSPOSE, the port is its other side.
std::optional<double> price_transpose(const Subject& subject, size_t position, bool is_input,
                                      const Performance& performance) {
  const Graph& graph = subject.prepared;
  const bool is_whole = is_small(graph);
  std::vector<NodeId> nodes =
      is_whole ? std::vector<NodeId>(std::from_range,
                                     std::views::iota(size_t{0}, graph.nodes.size()) |
                                         std::views::transform([](size_t i) { return NodeId(i); }))
               : neighbours(graph, position, is_input);
  const std::optional<Performance> with =
      is_whole ? performance : try_compiling(excerpt_of(graph, nodes), subject.options);
  std::erase(nodes, NodeId(position));
  const std::optional<Performance> without =
      nodes.empty() ? Performance() : try_compiling(excerpt_of(graph, nodes), subject.options);
  if (!with || !without) return std::nullopt;
  return with->total.cycles - without->total.cycles;
}

// Nothing if its layer reads or writes through it for free.
std::optional<Advice> advise_on_layout(const Subject& subject, size_t position, const Port& port,
                                       bool is_input, const Performance& performance) {
  const NodeView node(subject.prepared, subject.prepared.nodes[position]);
  Advice advice = {.kind = "layout", .operators = {TracedGraph::source_of(node.node().origin)}};
  const auto layer = std::ranges::find_if(performance.layers, [&](const LayerCost& cost) {
    return cost.id.type == "TRANSPOSE" && cost.operators == advice.operators;
  });
  advice.cycles_saved = price_transpose(subject, position, is_input, performance);
  const double saved = advice.cycles_saved.value_or(0);
  if (layer == performance.layers.end() && saved < 1) return std::nullopt;
  if (layer != performance.layers.end())
    advice.layers.push_back(layer - performance.layers.begin());
  if (saved >= kNotableShare * performance.total.cycles) advice.severity = Severity::Warning;

  const double cost = layer == performance.layers.end() ? saved : layer->cycles;
  const bool is_nchw =
      node.integers(Arg::Perms) == (is_input ? Shape{0, 2, 3, 1} : Shape{0, 3, 1, 2});
  advice.message =
      fmt::format("{} {} is {}, so {} costs {} ({:.1f}%).", is_input ? "Input" : "Output",
                  quote(port.name), is_nchw ? "NCHW" : "not in its layers' order",
                  Identity{"TRANSPOSE", node.graph().value(node.result()).name}.label(),
                  cycles_text(cost), 100 * cost / performance.total.cycles);
  if (!advice.cycles_saved) return advice;
  // Of a large model only a part was compiled, and the rest may be scheduled otherwise.
  const bool is_exact = is_small(subject.prepared);
  const std::string saving =
      saved >= 1 ? (is_exact ? "" : "about ") + grouped(saved)
                 : fmt::format("{}nothing, as the layer beside it would then be slower",
                               is_exact ? "" : "little or ");
  advice.message +=
      fmt::format(" Exporting it as {}{} would save {}.",
                  to_string((is_input ? node.result_type() : node.input_type()).shape),
                  is_nchw ? " (channels last)" : "", saving);
  return advice;
}

}  // namespace

std::vector<Advice> advise_on_layouts(const Subject& subject, const Performance& performance) {
  const Graph& graph = subject.prepared;
  const PortsBeside inputs = ports_beside(graph, true);
  const PortsBeside outputs = ports_beside(graph, false);
  std::vector<Advice> advice;
  for (size_t i = 0, tried = 0; i < graph.nodes.size() && tried < kMaxLayouts; ++i) {
    if (graph.nodes[i].op != Op::Transpose) continue;
    const NodeView transpose(graph, graph.nodes[i]);
    const Port* input = port_of(inputs, transpose.input());
    const Port* port = input != nullptr ? input : port_of(outputs, transpose.result());
    if (port == nullptr) continue;
    ++tried;
    if (auto each = advise_on_layout(subject, i, *port, input != nullptr, performance))
      advice.push_back(*std::move(each));
  }
  return advice;
}

}  // namespace tosac::check
