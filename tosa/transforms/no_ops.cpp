#include <algorithm>

#include "tosa/transforms/passes.h"
#include "tosa/transforms/rewriter.h"

namespace tosac {
namespace {

bool is_all(const Graph& graph, ValueId value, int64_t number) {
  return graph.is_constant(value) && graph.constant(value).integer(0) == number &&
         graph.constant(value).is_splat();
}

bool is_unit_rescale(const NodeView& node) {
  if (node.flag(Arg::InputUnsigned) || node.flag(Arg::OutputUnsigned)) return false;
  if (node.operand(Arg::InputZp) != node.operand(Arg::OutputZp)) return false;
  if (!node.is_constant(Arg::Shift)) return false;
  const int64_t shift = node.integer(Arg::Shift);
  return shift >= 2 && shift <= 30 && is_all(node.graph(), node.operand(Arg::Shift), shift) &&
         is_all(node.graph(), node.operand(Arg::Multiplier), int64_t{1} << shift);
}

// Whether the result is a copy of the first input, given that they have the same type.
bool copies_input(const NodeView& node) {
  const Graph& graph = node.graph();
  switch (node.op()) {
    case Op::Concat: return node.list().size() == 1;
    case Op::Pad: return is_all(graph, node.operand(Arg::Padding), 0);
    case Op::Tile: return is_all(graph, node.operand(Arg::Multiples), 1);
    case Op::Transpose: return std::ranges::is_sorted(node.integers(Arg::Perms));
    case Op::Rescale: return is_unit_rescale(node);
    case Op::MaxPool2d:
      return is_all(graph, node.operand(Arg::Kernel), 1) &&
             is_all(graph, node.operand(Arg::Stride), 1);
    default: return false;
  }
}

// The same, for operators that would do something to an input of another size.
bool copies_input_at_this_size(const NodeView& node) {
  const TensorType& type = node.input_type();
  switch (node.op()) {
    case Op::Reshape: return std::ranges::count(type.shape, kUnknown) <= 1;
    case Op::Slice: return is_static(type.shape);
    case Op::ReduceSum:
      // A float sum turns -0 into +0.
      if (is_float(type.dtype)) return false;
      [[fallthrough]];
    default: return node.has(Arg::Axis) && type.shape[node.integer(Arg::Axis)] == 1;
  }
}

// Whether it moves only axes of size 1, and so leaves the elements in order.
bool is_reshape_in_effect(const NodeView& transpose) {
  const Shape& shape = transpose.input_type().shape;
  std::vector<int64_t> perms = transpose.integers(Arg::Perms);
  std::erase_if(perms, [&](int64_t axis) { return shape[axis] == 1; });
  return is_static(shape) && is_static(transpose.result_type().shape) &&
         std::ranges::is_sorted(perms);
}

struct Neutral {
  Op op;
  int64_t value;
  bool commutes;
};

constexpr Neutral kNeutrals[] = {
    {Op::Add, 0, true},
    {Op::Sub, 0, false},
    {Op::Mul, 1, true},
    {Op::Intdiv, 1, false},
    {Op::BitwiseAnd, -1, true},
    {Op::BitwiseOr, 0, true},
    {Op::BitwiseXor, 0, true},
    {Op::LogicalAnd, 1, true},
    {Op::LogicalOr, 0, true},
    {Op::LogicalXor, 0, true},
    {Op::ArithmeticRightShift, 0, false},
    {Op::LogicalLeftShift, 0, false},
    {Op::LogicalRightShift, 0, false},
};

// Whether the other input leaves this one as it is. Floats are left out: -0 + 0 is +0.
bool passes_through(const NodeView& node, size_t position, bool sizes_are_final) {
  const auto* neutral = std::ranges::find(kNeutrals, node.op(), &Neutral::op);
  const TensorType& type = node.result_type();
  if (neutral == std::end(kNeutrals) || (position == 1 && !neutral->commutes)) return false;
  if (is_float(type.dtype) || node.input_type(position) != type) return false;
  if (node.op() == Op::Mul && !is_all(node.graph(), node.operand(Arg::Shift), 0)) return false;
  const size_t other = 1 - position;
  // A larger constant might broadcast a dimension that turns out to be 1.
  return is_all(node.graph(), node.input(other), neutral->value) &&
         ((sizes_are_final && is_static(type.shape)) ||
          node.input_type(other).element_count() == 1);
}

void bypass_no_op(Rewriter& r, const NodeView& node, bool sizes_are_final) {
  if (info(node.op()).fusion == Fusion::None) return;
  const bool copies = node.input_type() == node.result_type() &&
                      (sizes_are_final ? copies_input_at_this_size(node) : copies_input(node));
  if (node.op() == Op::Identity || copies || passes_through(node, 0, sizes_are_final)) {
    r.replace_with(node.input());
  } else if (passes_through(node, 1, sizes_are_final)) {
    r.replace_with(node.input(1));
  }
}

}  // namespace

bool remove_identities(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& node) {
    if (node.op() == Op::Identity) r.replace_with(node.input());
  });
}

bool remove_no_ops(Graph& graph) {
  return Rewriter::run(graph,
                       [](Rewriter& r, const NodeView& node) { bypass_no_op(r, node, false); });
}

bool use_known_sizes(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& node) {
    if (node.op() == Op::Transpose && is_reshape_in_effect(node)) {
      r.become(Op::Reshape, {node.input(), r.constant(shape_tensor(node.result_type().shape))});
    } else {
      bypass_no_op(r, node, true);
    }
  });
}

}  // namespace tosac
