// Operators that find their elements through a map of coordinates.

#include <numeric>

#include "runtime/plan/lowering.h"

namespace tosac::plan {
namespace {

// Far outside its axis, a coordinate could make the offsets of the elements inside it wrap. Runs of
// neighbours are clamped together, so that they still share their loads.
Index confine(const Index& coordinate, int64_t size) {
  int64_t run = std::gcd(size, kBufferGranule);
  while (!coordinate.steps_by(run)) run /= 2;
  return clamp(coordinate / run, 0, size / run - 1) * run + coordinate % run;
}

Expr lower_concat(Kernel& kernel, const NodeView& node, const Coord& at) {
  const int64_t axis = node.integer(Arg::Axis);
  std::optional<Expr> element;
  int64_t end = 0;
  for (const ValueId input : node.list()) {
    const int64_t begin = end;
    end += node.graph().type(input).shape[axis];
    if (at[axis].range().high < begin || at[axis].range().low >= end) continue;
    Coord source = at;
    source[axis] = confine(at[axis] - begin, end - begin);
    const Expr part = kernel.value(input, source);
    element = element ? select(below(kernel.builder(), at[axis], begin), *element, part) : part;
  }
  return element.value_or(kernel.builder().integer(0));
}

Expr lower_pad(Kernel& kernel, const NodeView& node, Coord at) {
  const std::vector<int64_t> padding = node.integers(Arg::Padding);
  Expr is_inside = kernel.builder().boolean(true);
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (padding[2 * axis] == 0 && padding[2 * axis + 1] == 0) continue;
    at[axis] = at[axis] - padding[2 * axis];
    const int64_t size = node.input_type().shape[axis];
    is_inside = both(is_inside, inside(kernel.builder(), at[axis], size));
    at[axis] = confine(at[axis], size);
  }
  return select(is_inside, kernel.value(node.input(), at),
                kernel.scalar(node.operand(Arg::PadConst)));
}

// Where an output row or column falls in the input, in units of 1/numerator.
struct ResizeAxis {
  Index position;
  int64_t numerator;
  int64_t size;

  [[nodiscard]] Index nearest() const {
    return clamp((position + numerator / 2) / numerator, 0, size - 1);
  }
  [[nodiscard]] Index neighbour(int which) const {
    return clamp(position / numerator + which, 0, size - 1);
  }
  [[nodiscard]] Index weight(int which) const {
    return which == 0 ? Index(numerator) - position % numerator : position % numerator;
  }
};

ResizeAxis resize_axis(const NodeView& node, const Coord& at, size_t axis) {
  const std::vector<int64_t> scale = node.integers(Arg::Scale);
  return {at[axis + 1] * scale[2 * axis + 1] + node.integers(Arg::Offset)[axis], scale[2 * axis],
          node.input_type().shape[axis + 1]};
}

Expr lower_resize(Kernel& kernel, const NodeView& node, const Coord& at) {
  const ResizeAxis y = resize_axis(node, at, 0);
  const ResizeAxis x = resize_axis(node, at, 1);
  if (node.choice<ResizeMode>(Arg::Mode) == ResizeMode::Nearest) {
    return kernel.value(node.input(), {at[0], y.nearest(), x.nearest(), at[3]});
  }
  ExprBuilder& b = kernel.builder();
  const DType type = node.result_type().dtype;
  std::optional<Expr> sum;
  for (const int row : {0, 1}) {
    for (const int column : {0, 1}) {
      const Expr corner =
          kernel.value(node.input(), {at[0], y.neighbour(row), x.neighbour(column), at[3]});
      const Expr weight = y.weight(row).expr(b) * x.weight(column).expr(b);
      if (type == DType::Int48) {
        const Expr term = b.call("multiply_wide", Type::Wide, {corner, weight});
        sum = sum ? b.call("add_wide", Type::Wide, {*sum, term}) : term;
        continue;
      }
      const Expr unit = b.real(1.0F / static_cast<float>(y.numerator * x.numerator));
      const Expr term =
          is_float(type) ? to_real(corner, type) * (b.call("float", Type::Float, {weight}) * unit)
                         : corner * weight;
      sum = sum ? *sum + term : term;
    }
  }
  return from_number(*sum, type);
}

}  // namespace

Expr lower_view(Kernel& kernel, const NodeView& node, const Coord& at) {
  if (node.op() == Op::Concat) return lower_concat(kernel, node, at);
  if (node.op() == Op::Pad) return lower_pad(kernel, node, at);
  const Shape& shape = node.input_type().shape;
  if (node.op() == Op::Reshape) {
    return kernel.value(node.input(), unflatten(flatten(at, node.result_type().shape), shape));
  }
  Coord source = at;
  for (size_t axis = 0; axis < at.size(); ++axis) {
    if (node.op() == Op::Transpose) source[node.integers(Arg::Perms)[axis]] = at[axis];
    if (node.op() == Op::Slice) source[axis] = at[axis] + node.integers(Arg::Start)[axis];
    if (node.op() == Op::Tile && node.integers(Arg::Multiples)[axis] > 1) {
      source[axis] = at[axis] % shape[axis];
    }
    if (node.op() == Op::Reverse && std::cmp_equal(axis, node.integer(Arg::Axis))) {
      source[axis] = Index(shape[axis] - 1) - at[axis];
    }
  }
  return kernel.value(node.input(), source);
}

Expr lower_sample(Kernel& kernel, const NodeView& node, const Coord& at) {
  if (node.op() == Op::Resize) return lower_resize(kernel, node, at);
  const Expr row = kernel.value(node.operand(Arg::Indices), {at[0], at[1]});
  const Index safe_row(clamp(row, 0, node.shape(Arg::Values)[1] - 1));
  return kernel.value(node.operand(Arg::Values), {at[0], safe_row, at[2]});
}

}  // namespace tosac::plan
