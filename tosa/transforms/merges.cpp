// Passes that merge a node with the one before it. That one may have other users, so removing it is
// left to remove_dead_code.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tosa/inference.h"
#include "tosa/reference/interpreter.h"
#include "tosa/transforms/passes.h"
#include "tosa/transforms/rewriter.h"

namespace tosac {
namespace {

// Whether a padded element adds nothing to a sum, as the convolution's own padding does.
bool pads_with_zero(const NodeView& pad, const NodeView& conv) {
  if (!pad.is_constant(Arg::PadConst) || !conv.is_constant(Arg::InputZp)) return false;
  if (pad.constant(Arg::PadConst).real(0) != conv.constant(Arg::InputZp).real(0)) return false;
  if (!is_float(conv.input_type().dtype)) return true;
  // Zero times infinity is NaN.
  return conv.is_constant(Arg::Weight) &&
         std::ranges::all_of(conv.constant(Arg::Weight).reals(),
                             [](double weight) { return std::isfinite(weight); });
}

double bound(const NodeView& clamp, Arg arg) { return clamp.constant(arg).real(0); }

bool ignores_nan(const NodeView& clamp) {
  return is_float(clamp.input_type().dtype) &&
         clamp.choice<NanMode>(Arg::NanMode) == NanMode::Ignore;
}

// What `clamp` makes of one value.
Tensor clamped(const NodeView& clamp, const Tensor& value) {
  Graph graph;
  Node node{.op = Op::Clamp, .results = {graph.add_value(value.type)}};
  for (const Arg arg : {Arg::MinVal, Arg::MaxVal, Arg::NanMode}) {
    node.operands.push_back(graph.add_constant(clamp.constant(arg)));
  }
  node.operands.push_back(graph.add_constant(value));
  return evaluate({graph, node}, {&value, 1})->front();
}

void merge_with_inner_clamp(Rewriter& r, const NodeView& outer, const NodeView& inner) {
  const Tensor low = clamped(outer, inner.constant(Arg::MinVal));
  const Tensor high = clamped(outer, inner.constant(Arg::MaxVal));
  // One CLAMP cannot choose between the two zeros, or send NaN anywhere but to its minimum.
  if (is_float(low.type.dtype) && low.real(0) == high.real(0)) return;
  const bool outer_takes_nan = ignores_nan(outer) && !ignores_nan(inner);
  if (outer_takes_nan && low != outer.constant(Arg::MinVal)) return;
  r.become(Op::Clamp, {r.constant(low), r.constant(high),
                       (outer_takes_nan ? outer : inner).operand(Arg::NanMode), inner.input()});
}

bool changes_nothing(const Rewriter& r, const NodeView& clamp) {
  DType source = clamp.input_type().dtype;
  const double low = bound(clamp, Arg::MinVal);
  const double high = bound(clamp, Arg::MaxVal);
  if (is_float(source)) {
    return high == std::numeric_limits<double>::infinity() && low == -high && !ignores_nan(clamp);
  }
  if (const auto cast = r.producer(clamp.input(), Op::Cast)) {
    if (info(cast->input_type().dtype).bits < info(source).bits) source = cast->input_type().dtype;
  }
  return low <= min_value(source) && high >= max_value(source);
}

// Whether `to` has every value of `from`.
bool holds(DType to, DType from) {
  const DTypeInfo& wide = info(to);
  const DTypeInfo& narrow = info(from);
  if (is_float(to) && !is_float(from)) return narrow.bits - 1 <= wide.fraction_bits + 1;
  return is_float(to) == is_float(from) && narrow.bits < wide.bits;
}

bool can_cast(DType from, DType to) {
  return std::ranges::any_of(info(Op::Cast).signatures, [&](const Signature& signature) {
    return signature.in == from && signature.out == to;
  });
}

}  // namespace

bool merge_reshapes(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& node) {
    if (node.op() != Op::Reshape) return;
    if (const auto inner = r.producer(node.input(), Op::Reshape))
      r.set(Arg::Input1, inner->input());
  });
}

bool merge_pads(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& conv) {
    if (!conv.has(Arg::Dilation)) return;
    const auto pad = r.producer(conv.input(), Op::Pad);
    if (!pad || !pads_with_zero(*pad, conv)) return;
    const std::vector<int64_t> extra = pad->integers(Arg::Padding);
    std::vector<int64_t> total = conv.integers(Arg::Pad);
    // The batch comes before the spatial axes, and the channels after them.
    if (extra[0] + extra[1] + extra[total.size() + 2] + extra[total.size() + 3] != 0) return;
    for (size_t i = 0; i < total.size(); ++i) total[i] += extra[i + 2];
    if (std::ranges::max(total) > kMaxKernel) return;
    r.set(Arg::Input, pad->input());
    r.set(Arg::Pad, r.constant(ints_attribute(total)));
  });
}

bool merge_clamps(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& node) {
    if (node.op() != Op::Clamp) return;
    if (changes_nothing(r, node)) return r.replace_with(node.input());
    if (const auto inner = r.producer(node.input(), Op::Clamp)) {
      merge_with_inner_clamp(r, node, *inner);
    }
  });
}

bool merge_casts(Graph& graph) {
  return Rewriter::run(graph, [](Rewriter& r, const NodeView& node) {
    if (node.op() != Op::Cast) return;
    const auto inner = r.producer(node.input(), Op::Cast);
    if (!inner) return;
    const DType from = inner->input_type().dtype;
    const DType through = node.input_type().dtype;
    const DType to = node.result_type().dtype;
    if (!holds(through, from)) return;
    if (to == from) return r.replace_with(inner->input());
    // An integer saturates on its way back from a float, but a direct CAST would truncate it.
    const bool saturates =
        !is_float(from) && is_float(through) && !is_float(to) && !holds(to, from);
    if (!saturates && can_cast(from, to)) r.set(Arg::Input, inner->input());
  });
}

}  // namespace tosac
