#include "analysis/check/traced.h"

#include <algorithm>
#include <ranges>

namespace tosac::check {

TracedGraph::TracedGraph(Graph source) : graph_(std::move(source)) { number(graph_); }

void TracedGraph::number(Graph& graph) {
  for (Node& node : graph.nodes) {
    const size_t position = operators_.size();
    Identity id = {std::string(format_as(node.op)),
                   node.results.empty() ? "" : graph.value(node.results[0]).name,
                   std::exchange(node.origin, std::to_string(position))};
    if (id.name.empty() && id.origin.empty()) id.origin = fmt::format("position {}", position);
    operators_.push_back({.id = std::move(id), .reason = "optimisation removes it"});
    ends_.emplace_back();
    for (Graph& region : node.regions) number(region);
    ends_[position] = operators_.size();
  }
}

size_t TracedGraph::source_of(const std::string& origin) { return std::stoul(origin); }

void TracedGraph::refuse(size_t source, const std::string& reason, const std::string& remedy,
                         std::span<Operator> operators) const {
  for (size_t i = source; i < ends_[source]; ++i) {
    if (i != source && operators[i].is_refused) continue;
    operators[i].placement = Placement::Cpu;
    operators[i].is_refused = true;
    operators[i].reason = i == source ? reason : "it is inside " + operators[source].id.label();
    operators[i].remedy = i == source ? remedy : "";
  }
}

Dataflow TracedGraph::dataflow(std::span<const Operator> operators) const {
  Dataflow flow;
  flow.steps.resize(graph_.nodes.size());
  flow.tensor_bytes.resize(graph_.value_count());
  std::vector<bool> is_needed(graph_.value_count());
  for (const Port& output : graph_.outputs) {
    flow.outputs.push_back(output.value.index);
    is_needed[output.value.index] = true;
  }
  for (size_t i = graph_.nodes.size(); i-- > 0;) {
    const Node& node = graph_.nodes[i];
    Step& step = flow.steps[i];
    const size_t source = source_of(node.origin);
    for (const Operator& each : operators.subspan(source, ends_[source] - source)) {
      if (step.placement != Placement::Cpu && each.placement != Placement::Nowhere)
        step.placement = each.placement;
    }
    const bool is_live =
        step.placement != Placement::Nowhere || node.op == Op::VariableWrite ||
        std::ranges::any_of(node.results, [&](ValueId id) { return is_needed[id.index]; });
    if (!is_live) continue;
    step.inputs.assign_range(std::views::transform(node.operands, &ValueId::index));
    step.outputs.assign_range(std::views::transform(node.results, &ValueId::index));
    for (const size_t input : step.inputs) is_needed[input] = true;
  }
  const auto measure = [&](ValueId id) {
    if (is_static(graph_.type(id).shape))
      flow.tensor_bytes[id.index] = graph_.type(id).size_bytes();
  };
  for (const Port& input : graph_.inputs) measure(input.value);
  for (size_t i = 0; const Node& node : graph_.nodes) {
    const Step& step = flow.steps[i++];
    const auto varies = [&](size_t input) { return flow.tensor_bytes[input] > 0; };
    // What is folded into a constant has no size either.
    if (step.placement != Placement::Nowhere || node.op == Op::VariableRead ||
        std::ranges::any_of(step.inputs, varies)) {
      std::ranges::for_each(node.results, measure);
    }
  }
  return flow;
}

std::vector<Region> TracedGraph::with_operators(std::vector<Region> regions,
                                                std::span<const Operator> operators) const {
  for (Region& region : regions) {
    for (const size_t step : std::exchange(region.operators, {})) {
      const size_t source = source_of(graph_.nodes[step].origin);
      for (size_t i = source; i < ends_[source]; ++i) {
        if (operators[i].placement != Placement::Nowhere) region.operators.push_back(i);
      }
    }
  }
  return regions;
}

void sum_up(Compatibility& compatibility, bool is_accepted) {
  double accelerated = 0;
  double refused = 0;
  for (const Operator& each : compatibility.operators) {
    if (each.placement == Placement::Cpu) ++refused;
    if (each.placement == Placement::Npu || each.placement == Placement::Gpu) ++accelerated;
  }
  const double all = accelerated + refused;
  compatibility.accelerator_percentage = all > 0 ? 100 * accelerated / all : is_accepted ? 100 : 0;
  const bool is_partial = accelerated > 0 && refused > 0 && compatibility.errors.empty();
  compatibility.status = is_accepted  ? Status::Ok
                         : is_partial ? Status::Partial
                                      : Status::Incompatible;
}

}  // namespace tosac::check
