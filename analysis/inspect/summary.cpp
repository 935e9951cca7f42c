#include "analysis/inspect/summary.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "analysis/inspect/outline.h"
#include "analysis/macs.h"
#include "tosa/profiles.h"
#include "tosa/verifier.h"

namespace tosac::inspect {
namespace {

bool is_quantised(DType type) { return type == DType::Int8 || type == DType::Int16; }

// The zero points that operators state, carried through those that keep them.
class ZeroPoints {
 public:
  explicit ZeroPoints(const Graph& graph)
      : producers_(producers(graph)), stated_(graph.value_count()) {
    for (const Node& node : graph.nodes) note_results({graph, node});
    for (const Node& node : std::views::reverse(graph.nodes)) note_inputs({graph, node});
  }

  [[nodiscard]] std::optional<int64_t> of(ValueId value) const {
    const auto [least, most] = stated_[value.index];
    return least == most ? std::optional(least) : std::nullopt;
  }

 private:
  struct Bounds {
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
  };

  // Whether its result is quantised as its first input is.
  [[nodiscard]] bool keeps_quantisation(const NodeView& node) const {
    if (node.op() == Op::Rescale) {
      // It takes off the gain of a bilinear filter, and lets the zero point pass as data.
      const NodeId from = producers_[node.input().index];
      const auto is_zero = [&](Arg arg) { return node.is_constant(arg) && node.integer(arg) == 0; };
      return from.valid() && node.graph().node(from).op == Op::Resize &&
             !is_quantised(node.input_type().dtype) && is_zero(Arg::OutputZp);
    }
    constexpr Op kOthers[] = {Op::Identity, Op::Clamp,   Op::MaxPool2d, Op::Resize,   Op::Gather,
                              Op::Maximum,  Op::Minimum, Op::ReduceMax, Op::ReduceMin};
    return info(node.op()).fusion == Fusion::View || std::ranges::contains(kOthers, node.op());
  }

  void join(ValueId value, Bounds other) {
    Bounds& own = stated_[value.index];
    own = {std::min(own.least, other.least), std::max(own.most, other.most)};
  }

  void note(const NodeView& node, Arg arg, ValueId value, Arg is_unsigned) {
    if (!node.has(arg) || !node.is_constant(arg)) return;
    const int64_t zero_point = zero_point_of(node, arg, is_unsigned);
    join(value, {zero_point, zero_point});
  }

  void note_results(const NodeView& node) {
    if (node.node().results.empty()) return;
    if (keeps_quantisation(node)) return join(node.result(), stated_[node.input().index]);
    note(node, Arg::OutputZp, node.result(), Arg::OutputUnsigned);
  }

  void note_inputs(const NodeView& node) {
    if (node.inputs().empty()) return;
    if (keeps_quantisation(node)) {
      for (const ValueId input : node.inputs()) join(input, stated_[node.result().index]);
      return;
    }
    for (const Arg arg : {Arg::InputZp, Arg::Input1Zp, Arg::AZp})
      note(node, arg, node.input(), Arg::InputUnsigned);
    if (node.has(Arg::BZp)) note(node, Arg::BZp, node.input(1), Arg::InputUnsigned);
    if (node.has(Arg::WeightZp)) note(node, Arg::WeightZp, node.input(1), Arg::InputUnsigned);
  }

  std::vector<NodeId> producers_;
  std::vector<Bounds> stated_;
};

// y = factor * x + offset
struct Affine {
  double factor = 1;
  double offset = 0;
};

// A float operator as a map of its one operand that is not a splat, which it returns too.
std::optional<std::pair<ValueId, Affine>> as_affine(const NodeView& node) {
  const Op op = node.op();
  if (op == Op::Cast && node.result_type().dtype == DType::Bool) return std::nullopt;
  if (op == Op::Mul && (!node.is_constant(Arg::Shift) || node.integer(Arg::Shift) != 0))
    return std::nullopt;
  if (op == Op::Cast || op == Op::Reshape || op == Op::Transpose || op == Op::Identity ||
      op == Op::Clamp) {
    return std::pair(node.input(), Affine());
  }
  if (op != Op::Add && op != Op::Sub && op != Op::Mul) return std::nullopt;
  const Graph& graph = node.graph();
  const size_t constant = graph.is_constant(node.input(1)) ? 1 : 0;
  if (!graph.is_constant(node.input(constant)) || (op == Op::Sub && constant == 0))
    return std::nullopt;
  const Tensor splat = graph.constant(node.input(constant));
  if (splat.type.element_count() == 0 || !splat.is_splat()) return std::nullopt;
  const double value = splat.real(0);
  return std::pair(node.input(1 - constant),
                   op == Op::Mul ? Affine{value} : Affine{1, op == Op::Add ? value : -value});
}

// How a model quantises its own float inputs, and dequantises its outputs.
class Conversions {
 public:
  explicit Conversions(const Graph& graph) : from_(graph.value_count()), inputs_(from_.size()) {
    const std::vector<int> uses = use_counts(graph);
    // Per value: whether nothing else reads what it is a map of.
    std::vector<bool> is_only_use(from_.size(), true);
    for (size_t i = 0; i < from_.size(); ++i) from_[i].first = ValueId(i);
    for (const Node& node : graph.nodes) {
      const auto step = as_affine({graph, node});
      if (!step) continue;
      const auto& [operand, map] = *step;
      const bool starts = is_quantised(graph.type(operand).dtype);
      const auto [source, before] = starts ? std::pair(operand, Affine()) : from_[operand.index];
      const Affine whole = {map.factor * before.factor, map.factor * before.offset + map.offset};
      from_[node.results[0].index] = {source, whole};
      is_only_use[node.results[0].index] = is_only_use[operand.index] && uses[operand.index] == 1;
      if (!starts && is_quantised(graph.type(node.results[0]).dtype) &&
          is_only_use[node.results[0].index])
        inputs_[source.index] = whole;
    }
  }

  void describe_input(ValueId value, PortSummary& port) const {
    if (const auto& map = inputs_[value.index]) set(port, 1 / map->factor, map->offset);
  }

  void describe_output(const Graph& graph, ValueId value, PortSummary& port) const {
    const auto& [source, map] = from_[value.index];
    if (is_quantised(graph.type(source).dtype)) set(port, map.factor, -map.offset / map.factor);
  }

 private:
  static void set(PortSummary& port, double scale, double zero_point) {
    if (!std::isnormal(scale) || !(std::abs(zero_point) <= UINT16_MAX)) return;
    port.scale = scale;
    port.zero_point = std::llround(zero_point);
  }

  std::vector<std::pair<ValueId, Affine>> from_;  // Per value: what it is an affine map of.
  std::vector<std::optional<Affine>> inputs_;
};

void add_ports(const Graph& graph, Summary& summary) {
  const ZeroPoints zero_points(graph);
  const Conversions conversions(graph);
  const auto describe = [&](const Port& port, bool is_unsigned) -> PortSummary {
    const TensorType& type = graph.type(port.value);
    return {port.name, type, is_unsigned,
            is_quantised(type.dtype) ? zero_points.of(port.value) : std::nullopt};
  };
  for (const auto& [port, is_unsigned] : std::views::zip(graph.inputs, unsigned_inputs(graph))) {
    PortSummary& added = summary.inputs.emplace_back(describe(port, is_unsigned));
    if (is_float(added.type.dtype)) conversions.describe_input(port.value, added);
  }
  for (const auto& [port, is_unsigned] : std::views::zip(graph.outputs, unsigned_outputs(graph))) {
    PortSummary& added = summary.outputs.emplace_back(describe(port, is_unsigned));
    if (is_float(added.type.dtype)) conversions.describe_output(graph, port.value, added);
  }
  for (const Variable& variable : graph.variables)
    summary.variables.push_back({variable.name, variable.type});
}

using Contents = std::set<std::pair<TensorType, std::string_view>>;

// Returns the most that is alive at once. A region's inputs are its operator's, and count there.
int64_t add_sizes(const Graph& graph, bool is_region, Contents& weights, Summary& summary) {
  std::vector<int> uses = use_counts(graph);
  std::set<ValueId> constants;
  const auto born = [&](ValueId value) {
    const int64_t bytes = known_bytes(graph.type(value));
    summary.activation_bytes += bytes;
    summary.largest_activation_bytes = std::max(summary.largest_activation_bytes, bytes);
    return bytes;
  };
  int64_t alive = 0;
  for (const Port& input : graph.inputs) {
    if (is_region) {
      ++uses[input.value.index];
    } else {
      alive += born(input.value);
    }
  }
  int64_t peak = alive;
  for (const Node& node : graph.nodes) {
    ++summary.op_counts[format_as(node.op)];
    int64_t inside = 0;
    for (const Graph& region : node.regions)
      inside = std::max(inside, add_sizes(region, true, weights, summary));
    for (const ValueId result : node.results) alive += born(result);
    peak = std::max(peak, alive + inside);
    for (const ValueId result : node.results)
      alive -= uses[result.index] == 0 ? known_bytes(graph.type(result)) : 0;
    for (const ValueId input : NodeView(graph, node).inputs()) {
      if (graph.is_constant(input)) {
        if (graph.type(input).dtype != DType::Shape) constants.insert(input);
      } else if (--uses[input.index] == 0) {
        alive -= known_bytes(graph.type(input));
      }
    }
  }
  for (const Port& output : graph.outputs) {
    if (graph.is_constant(output.value)) constants.insert(output.value);
  }
  for (const ValueId constant : constants) {
    const Value& value = graph.value(constant);
    if (weights.emplace(value.type, text_of(value.data->view())).second)
      summary.weights_bytes += known_bytes(value.type);
  }
  return peak;
}

}  // namespace

Summary summarise(const Graph& graph) {
  Needs needs = needs_of(graph);
  Summary summary = {.profiles = std::move(needs.profiles),
                     .extensions = std::move(needs.extensions),
                     .is_static = is_static(graph),
                     .macs = count_macs(graph)};
  add_ports(graph, summary);
  Contents weights;
  summary.peak_activation_bytes = add_sizes(graph, false, weights, summary);
  return summary;
}

}  // namespace tosac::inspect
