// Operators that fold a window or an axis into each element.

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "base/sizes.h"
#include "runtime/plan/lowering.h"

namespace tosac::plan {
namespace {

constexpr int64_t kMaxUnrolledSteps = 16;
constexpr int64_t kStepsPerTrip = 4;

using State = Kernel::State;

struct Fold {
  int64_t rows = 1;
  int64_t columns = 1;
  State initial;  // Merging with it changes nothing.
  std::function<State(const Index& row, const Index& column)> term;
  // The second state is of later terms, except where `any_order` merges those of two lanes.
  std::function<State(const State&, const State&)> merge;
  std::function<State(const State&, const State&)> any_order = merge;
};

// Merges the terms at every row and column. The kernel's sharers each take a part of them.
State run(Kernel& kernel, const Fold& fold) {
  ExprBuilder& b = kernel.builder();
  const Sharers& sharers = kernel.sharers();
  const int64_t count = fold.rows * fold.columns;
  const int64_t steps = ceil_div(count, sharers.count);
  const bool loops = steps > kMaxUnrolledSteps;
  // Rows of their own need no division, but cannot be shared.
  const int64_t rows = loops && sharers.count == 1 ? fold.rows : 1;
  Share share = {count / rows, sharers.count, loops ? kStepsPerTrip : steps};
  if (rows > 1) share.tile = share.extent <= 2 * kStepsPerTrip ? share.extent : 1;
  const Index row(b.counter(Stage::Enter, rows));
  const Index block(b.counter(Stage::Step, share.blocks()));

  State state = fold.initial;
  for (Expr& part : state) part = loops ? b.accumulator(part) : part;
  State next = state;
  for (int64_t item = 0; item < share.tile; ++item) {
    const Index offset = share.offset(sharers.own, item);
    const Index position = clamp(share.origin(block) + offset, 0, share.extent - 1);
    const Coord at = unflatten(position, {fold.rows / rows, fold.columns});
    const State merged = fold.merge(next, fold.term(row + at[0], at[1]));
    const Expr owns = share.owns(b, block, offset);
    for (size_t i = 0; i < next.size(); ++i) next[i] = select(owns, merged[i], next[i]);
  }
  for (size_t i = 0; loops && i < next.size(); ++i) next[i] = b.accumulate(state[i], next[i]);
  return kernel.merge_sharers(next, fold.any_order);
}

// The number that every other replaces in a search for the greatest, or for the least.
Expr weakest(ExprBuilder& b, const NodeView& node, bool greatest) {
  const DType type = node.input_type().dtype;
  if (!is_float(type)) return b.integer(greatest ? min_value(type) : max_value(type));
  using Limits = std::numeric_limits<float>;
  if (node.choice<NanMode>(Arg::NanMode) == NanMode::Ignore) return b.real(Limits::quiet_NaN());
  return b.real(greatest ? -Limits::infinity() : Limits::infinity());
}

Expr input_number(Kernel& kernel, const NodeView& node, const Coord& at) {
  return to_number(kernel.value(node.input(), at), node.input_type().dtype);
}

Expr lower_reduce(Kernel& kernel, const NodeView& node, Coord at) {
  ExprBuilder& b = kernel.builder();
  const Op op = node.op();
  const DType type = node.input_type().dtype;
  const int64_t axis = node.integer(Arg::Axis);
  const int neutral = op == Op::ReduceAll || op == Op::ReduceProduct ? 1 : 0;
  Expr initial = is_float(type) ? b.real(neutral) : b.integer(neutral);
  if (node.has(Arg::NanMode)) initial = weakest(b, node, op == Op::ReduceMax);
  const auto term = [&](const Index&, const Index& position) -> State {
    at[axis] = position;
    return {input_number(kernel, node, at)};
  };
  const auto merge = [&](const State& a, const State& c) -> State {
    if (op == Op::ReduceMax) return {maximum(node, a[0], c[0])};
    if (op == Op::ReduceMin) return {minimum(node, a[0], c[0])};
    if (op == Op::ReduceAny) return {a[0] | c[0]};
    return {op == Op::ReduceSum ? a[0] + c[0] : a[0] * c[0]};
  };
  return from_number(run(kernel, {1, fold_length(node), {initial}, term, merge})[0], type);
}

Expr lower_argmax(Kernel& kernel, const NodeView& node, Coord at) {
  ExprBuilder& b = kernel.builder();
  const int64_t axis = node.integer(Arg::Axis);
  at.insert(at.begin() + axis, 0);
  const auto term = [&](const Index&, const Index& position) -> State {
    at[axis] = position;
    return {input_number(kernel, node, at), position.expr(b)};
  };
  const auto merge = [&](const State& early, const State& late) -> State {
    const Expr best = maximum(node, early[0], late[0]);
    const auto bits = [](Expr x) { return x.type() == Type::Int ? x : from_real(x, DType::Fp32); };
    Expr stays = equal(bits(best), bits(early[0]));
    if (best.type() == Type::Float) {
      const auto is_nan = [&](Expr x) { return b.call("is_nan", Type::Bool, {x}); };
      stays = select(is_nan(early[0]), is_nan(best), stays);
    }
    return {best, select(stays, early[1], late[1])};
  };
  const auto any_order = [&](const State& one, const State& other) {
    const Expr in_order = less(one[1], other[1]);
    return merge({select(in_order, one[0], other[0]), min(one[1], other[1])},
                 {select(in_order, other[0], one[0]), max(one[1], other[1])});
  };
  const State initial = {weakest(b, node, true), b.integer(0)};
  return run(kernel, {1, fold_length(node), initial, term, merge, any_order})[1];
}

// One axis of a pooling window.
struct PoolAxis {
  int64_t size;
  int64_t outputs;
  int64_t kernel;
  int64_t stride;
  int64_t pad;

  PoolAxis(const NodeView& node, size_t axis)
      : size(node.input_type().shape[axis + 1]),
        outputs(node.result_type().shape[axis + 1]),
        kernel(node.integers(Arg::Kernel)[axis]),
        stride(node.integers(Arg::Stride)[axis]),
        pad(node.integers(Arg::Pad)[2 * axis]) {}

  [[nodiscard]] Index tap(const Index& output, const Index& offset) const {
    return output * stride - pad + offset;
  }
  [[nodiscard]] Index nearest_tap(const Index& output, const Index& offset) const {
    return clamp(tap(output, offset), 0, size - 1);
  }
};

// A window that crosses an edge also holds the element at that edge, so clamping its taps only
// repeats elements.
Expr lower_max_pool(Kernel& kernel, const NodeView& node, const Coord& at) {
  const PoolAxis y(node, 0);
  const PoolAxis x(node, 1);
  const auto term = [&](const Index& row, const Index& column) -> State {
    const Coord source = {at[0], y.nearest_tap(at[1], row), x.nearest_tap(at[2], column), at[3]};
    return {input_number(kernel, node, source)};
  };
  const auto merge = [&](const State& a, const State& b) -> State {
    return {maximum(node, a[0], b[0])};
  };
  const State initial = {weakest(kernel.builder(), node, true)};
  return from_number(run(kernel, {y.kernel, x.kernel, initial, term, merge})[0],
                     node.result_type().dtype);
}

// How many taps each window has inside the input, with the whole windows in the middle listed once,
// and the place of `output` in that list.
std::pair<std::vector<int64_t>, Index> tap_counts(const PoolAxis& axis, const Index& output) {
  const int64_t last = axis.outputs - 1;
  const int64_t first_whole = std::min(ceil_div(axis.pad, axis.stride), last);
  const int64_t last_whole =
      std::clamp(floor_div(axis.size + axis.pad - axis.kernel, axis.stride), first_whole, last);
  std::vector<int64_t> counts;
  for (int64_t i = 0; i <= last; i = (i == first_whole ? last_whole : i) + 1) {
    const int64_t start = i * axis.stride - axis.pad;
    counts.push_back(std::min(start + axis.kernel, axis.size) - std::max<int64_t>(start, 0));
  }
  return {counts, clamp(output, 0, first_whole) + clamp(output, last_whole, last) - last_whole};
}

Expr lower_avg_pool(Kernel& kernel, const NodeView& node, const Coord& at) {
  ExprBuilder& b = kernel.builder();
  const DType type = node.result_type().dtype;
  const PoolAxis y(node, 0);
  const PoolAxis x(node, 1);
  const Expr zero = is_float(type) ? b.real(0) : b.integer(0);
  const auto term = [&](const Index& row, const Index& column) -> State {
    const Coord source = {at[0], y.nearest_tap(at[1], row), x.nearest_tap(at[2], column), at[3]};
    Expr number = input_number(kernel, node, source);
    if (!is_float(type)) number = number - kernel.scalar(node.operand(Arg::InputZp));
    const Expr counts =
        both(inside(b, y.tap(at[1], row), y.size), inside(b, x.tap(at[2], column), x.size));
    return {select(counts, number, zero)};
  };
  const auto add = [](const State& a, const State& c) -> State { return {a[0] + c[0]}; };
  Expr sum = run(kernel, {y.kernel, x.kernel, {zero}, term, add})[0];
  if (!is_float(type) && y.kernel * x.kernel < INT32_MAX >> info(type).bits) {
    const int64_t most = y.kernel * x.kernel << info(type).bits;
    sum = b.bounded(sum, {-most, most});
  }

  // The divisor's fixed-point reciprocal needs a 64-bit division, so it comes from a table.
  const auto [heights, row] = tap_counts(y, at[1]);
  const auto [widths, column] = tap_counts(x, at[2]);
  std::vector<int64_t> counts;
  std::vector<int64_t> multipliers;
  std::vector<int64_t> shifts;
  for (const int64_t height : heights) {
    for (const int64_t width : widths) {
      const int bits = std::bit_width(static_cast<uint64_t>(height * width - 1));
      counts.push_back(height * width);
      multipliers.push_back((((int64_t{1} << 30) + 1) << bits) / counts.back());
      shifts.push_back(30 + bits);
    }
  }
  const Index choice = row * std::ssize(widths) + column;
  if (is_float(type)) {
    return from_real(sum / b.call("float", Type::Float, {kernel.lookup(counts, choice)}), type);
  }
  const Expr mean =
      scale_32(sum, kernel.lookup(multipliers, choice), kernel.lookup(shifts, choice), false);
  return saturate(mean + kernel.scalar(node.operand(Arg::OutputZp)), type);
}

// Each element looks for the index that names it. No two invocations write one word, whatever the
// indices hold.
Expr lower_scatter(Kernel& kernel, const NodeView& node, const Coord& at) {
  ExprBuilder& b = kernel.builder();
  const int64_t count = node.shape(Arg::Indices)[1];
  const auto term = [&](const Index&, const Index& position) -> State {
    const Expr index = kernel.value(node.operand(Arg::Indices), {at[0], position});
    return {select(equal(index, at[1].expr(b)), position.expr(b), -1)};
  };
  const auto later = [](const State& a, const State& c) -> State { return {max(a[0], c[0])}; };
  const Expr found = run(kernel, {1, count, {b.integer(-1)}, term, later})[0];
  const Coord source = {at[0], Index(clamp(found, 0, count - 1)), at[2]};
  return select(less(found, 0), kernel.value(node.operand(Arg::ValuesIn), at),
                kernel.value(node.operand(Arg::Input), source));
}

}  // namespace

int64_t fold_length(const NodeView& node) {
  if (node.op() == Op::Scatter) return node.shape(Arg::Indices)[1];
  if (node.has(Arg::Axis)) return node.input_type().shape[node.integer(Arg::Axis)];
  return element_count(node.integers(Arg::Kernel));
}

Expr lower_reduction(Kernel& kernel, const NodeView& node, const Coord& at) {
  if (node.op() == Op::Argmax) return lower_argmax(kernel, node, at);
  if (node.op() == Op::MaxPool2d) return lower_max_pool(kernel, node, at);
  if (node.op() == Op::AvgPool2d) return lower_avg_pool(kernel, node, at);
  if (node.op() == Op::Scatter) return lower_scatter(kernel, node, at);
  return lower_reduce(kernel, node, at);
}

}  // namespace tosac::plan
