#include <algorithm>
#include <ranges>

#include "tosa/transforms/passes.h"
#include "tosa/transforms/rewriter.h"

namespace tosac {
namespace {

using Perms = std::vector<int64_t>;

// What TRANSPOSE does to a shape, and so also how two sets of perms compose.
std::vector<int64_t> permuted(const std::vector<int64_t>& values, const Perms& perms) {
  const size_t per_axis = values.size() / perms.size();
  std::vector<int64_t> result;
  for (const int64_t axis : perms) {
    for (size_t i = 0; i < per_axis; ++i) result.push_back(values[axis * per_axis + i]);
  }
  return result;
}

Perms inverse_of(const Perms& perms) {
  Perms inverse(perms.size());
  for (int64_t axis = 0; axis < std::ssize(perms); ++axis) inverse[perms[axis]] = axis;
  return inverse;
}

bool cancel(const Perms& inner, const Perms& outer) { return inverse_of(inner) == outer; }

// The inputs that are laid out as the result is.
std::span<const ValueId> data_inputs(const NodeView& node) {
  if (info(node.op()).has_list()) return node.list();
  return node.inputs().first(
      std::ranges::count(info(node.op()).operands, Kind::Tensor, &Operand::kind));
}

// Whether the node can run before a TRANSPOSE of its inputs instead of after it.
bool commutes(const NodeView& node, const Perms& perms) {
  switch (node.op()) {
    case Op::Rescale: return !node.flag(Arg::PerChannel) || perms.back() == std::ssize(perms) - 1;
    case Op::Argmax:
    case Op::Reshape:
    case Op::Transpose: return false;
    default:
      const Fusion fusion = info(node.op()).fusion;
      return fusion == Fusion::Elementwise || fusion == Fusion::View || node.has(Arg::Axis);
  }
}

// Finds the groups of nodes that lie between TRANSPOSEs, and that leave fewer elements to transpose
// if they work in the layout from before the first.
class SinkPlan {
 public:
  explicit SinkPlan(const Graph& graph)
      : graph_(graph), producers_(producers(graph)), values_(graph.value_count()) {
    for (size_t i = 0; i < values_.size(); ++i) values_[i].group = i;
    for (const Node& node : graph.nodes) follow({graph, node});
    for (const Port& output : graph.outputs) values_[output.value.index].needed_as_is = true;
    for (const Node& node : std::views::reverse(graph.nodes)) trace_back({graph, node});
    for (const Node& node : graph.nodes) weigh({graph, node});
  }

  // The TRANSPOSE to move below the node that gives `result`, if there is one.
  const Perms* perms_for(ValueId result) {
    const State& state = values_[result.index];
    return state.moves && group_of(result).saving > 0 ? &state.perms : nullptr;
  }

 private:
  struct State {
    Perms perms;                // Of the TRANSPOSE that the value comes from, if any.
    bool moves = false;         // Its node is one of a group.
    bool reaches_exit = false;  // It leads to a second TRANSPOSE.
    bool needed_as_is = false;  // It has a user that stays in the transposed layout.
    size_t group = 0;           // A parent, in a union-find.
    double saving = 0;          // In elements, for a whole group.
  };

  State& group_of(ValueId value) {
    size_t at = value.index;
    while (values_[at].group != at) at = values_[at].group = values_[values_[at].group].group;
    return values_[at];
  }

  [[nodiscard]] double size_of(ValueId value) const {
    constexpr double kTypicalSize = 64;
    double size = 1;
    for (const int64_t n : graph_.type(value).shape) size *= n == kUnknown ? kTypicalSize : n;
    return size;
  }

  void follow(const NodeView& node) {
    if (node.op() == Op::Transpose) {
      // One that an earlier group can cancel must not start a group too, or it would only move.
      const Perms perms = node.integers(Arg::Perms);
      if (!cancel(values_[node.input().index].perms, perms)) {
        values_[node.result().index].perms = perms;
      }
    }
    if (info(node.op()).fusion == Fusion::None) return;
    const Perms* perms = nullptr;
    for (const ValueId input : data_inputs(node)) {
      // A TRANSPOSE here would part a convolution from what could fuse with it.
      const NodeId producer = producers_[input.index];
      if (producer.valid() && info(graph_.node(producer).op).fusion == Fusion::Contraction) return;
      if (perms == nullptr && !values_[input.index].perms.empty()) {
        perms = &values_[input.index].perms;
      }
    }
    if (perms != nullptr && commutes(node, *perms)) values_[node.result().index].perms = *perms;
  }

  void trace_back(const NodeView& node) {
    if (node.op() == Op::Transpose) {
      values_[node.input().index].reaches_exit = true;
      return;
    }
    State none;
    State& result = node.node().results.empty() ? none : values_[node.result().index];
    result.moves = result.reaches_exit && !result.perms.empty();
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      State& input = values_[node.input(i).index];
      if (result.moves && i < data_inputs(node).size() && input.perms == result.perms) {
        input.reaches_exit = true;
        group_of(node.input(i)).group = group_of(node.result()).group;
      } else {
        input.needed_as_is = true;
      }
    }
  }

  void weigh(const NodeView& node) {
    if (info(node.op()).fusion == Fusion::None) return;
    const State& result = values_[node.result().index];
    const double size = size_of(node.result());
    if (node.op() == Op::Transpose) {
      const State& input = values_[node.input().index];
      if (input.moves && cancel(input.perms, node.integers(Arg::Perms))) {
        group_of(node.input()).saving += size;
      }
      if (!result.needed_as_is) group_of(node.result()).saving += size;
    } else if (result.moves) {
      double& saving = group_of(node.result()).saving;
      if (result.needed_as_is) saving -= size;
      for (const ValueId input : data_inputs(node)) {
        if (values_[input.index].perms != result.perms && !graph_.is_constant(input)) {
          saving -= size_of(input);
        }
      }
    }
  }

  const Graph& graph_;
  std::vector<NodeId> producers_;
  std::vector<State> values_;
};

ValueId insert_transpose(Rewriter& r, const Graph& graph, ValueId value, const Perms& perms) {
  TensorType type = graph.type(value);
  type.shape = permuted(type.shape, perms);
  return r.insert(Op::Transpose, {r.constant(ints_attribute(perms)), value}, std::move(type));
}

// Turns y = op(x) into y = transpose(op(inverse_transpose(x))).
void sink_below(Rewriter& r, const NodeView& node, const Perms& perms) {
  const Perms inverse = inverse_of(perms);
  std::vector<ValueId> operands = node.node().operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = info(node.op()).operand_at(i);
    if (operand.kind == Kind::Tensor || operand.kind == Kind::List) {
      operands[i] = insert_transpose(r, node.graph(), operands[i], inverse);
    } else if (operand.kind == Kind::Shape) {
      operands[i] = r.constant(shape_tensor(permuted(node.integers(operand.arg), inverse)));
    } else if (operand.arg == Arg::Axis) {
      operands[i] = r.constant(int_attribute(perms[node.integer(Arg::Axis)]));
    }
  }
  const TensorType type = {node.result_type().dtype, permuted(node.result_type().shape, inverse)};
  const ValueId moved =
      r.insert(node.op(), std::move(operands), type, node.graph().value(node.result()).name);
  r.become(Op::Transpose, {r.constant(ints_attribute(perms)), moved});
}

}  // namespace

bool merge_transposes(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& node) {
    if (node.op() != Op::Transpose) return;
    const auto inner = r.producer(node.input(), Op::Transpose);
    if (!inner) return;
    const Perms perms = permuted(inner->integers(Arg::Perms), node.integers(Arg::Perms));
    if (std::ranges::is_sorted(perms)) return r.replace_with(inner->input());
    r.become(Op::Transpose, {r.constant(ints_attribute(perms)), inner->input()});
  });
}

bool sink_transposes(Graph& graph) {
  SinkPlan plan(graph);
  const bool changed = Rewriter::run(graph, [&](Rewriter& r, const NodeView& node) {
    if (node.node().results.empty()) return;
    if (const Perms* perms = plan.perms_for(node.result())) sink_below(r, node, *perms);
  });
  if (changed) {
    merge_transposes(graph);
    remove_dead_code(graph);
  }
  return changed;
}

}  // namespace tosac
