#include "runtime/plan/contraction.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac::plan {
namespace {

Contraction describe_matmul(const NodeView& node) {
  const Shape& a = node.shape(Arg::A);
  const Shape& b = node.shape(Arg::B);
  return {.input = node.operand(Arg::A),
          .weight = node.operand(Arg::B),
          .input_zp = node.operand(Arg::AZp),
          .weight_zp = node.operand(Arg::BZp),
          .axes = {{.input_size = a[1], .output_size = a[1], .positions = a[1]}},
          .depth = a[2],
          .batch_stride = a[0] > 1 ? b[1] * b[2] : 0,
          .channel_stride = 1,
          .depth_stride = b[2]};
}

void place_window(const NodeView& node, size_t index, Axis& axis) {
  const int64_t stride = node.integers(Arg::Stride)[index];
  if (node.op() != Op::TransposeConv2d) {
    axis.positions = axis.output_size;
    axis.stride = stride;
    axis.dilation = node.integers(Arg::Dilation)[index];
    axis.input_origin = -node.integers(Arg::Pad)[2 * index];
    return;
  }
  // With one input element the stride has no effect, and a long one would add idle phases.
  axis.phases = axis.input_size == 1 ? axis.kernel : stride;
  const int64_t pad = node.integers(Arg::OutPad)[2 * index];
  axis.dilation = -1;
  axis.input_origin = floor_div(-pad, axis.phases);
  axis.output_origin = axis.input_origin * axis.phases + pad;
  axis.positions = ceil_div(axis.output_size - axis.output_origin, axis.phases);
}

Contraction describe_convolution(const NodeView& node) {
  const Shape& input = node.shape(Arg::Input);
  const Shape& weight = node.shape(Arg::Weight);
  const bool depthwise = node.op() == Op::DepthwiseConv2d;
  const auto stride_of = [&](size_t axis) {
    return element_count(Shape(weight.begin() + static_cast<int64_t>(axis) + 1, weight.end()));
  };
  Contraction form = {.input = node.operand(Arg::Input),
                      .weight = node.operand(Arg::Weight),
                      .bias = node.operand(Arg::Bias),
                      .input_zp = node.operand(Arg::InputZp),
                      .weight_zp = node.operand(Arg::WeightZp),
                      .depth = depthwise ? 1 : input.back(),
                      .multiplier = depthwise ? weight.back() : 0,
                      .channel_stride = depthwise ? 1 : stride_of(0),
                      .depth_stride = 1};
  for (size_t i = 0; i + 2 < input.size(); ++i) {
    const size_t weight_axis = depthwise ? i : i + 1;
    form.axes.push_back({.input_size = input[i + 1],
                         .output_size = node.result_type().shape[i + 1],
                         .kernel = weight[weight_axis],
                         .weight_stride = stride_of(weight_axis)});
    place_window(node, i, form.axes.back());
  }
  return form;
}

}  // namespace

int64_t Contraction::macs() const {
  int64_t count = batches * channels * depth;
  for (const Axis& axis : axes) count = saturating_product(count, axis.output_size * axis.taps());
  return count;
}

Contraction describe_contraction(const NodeView& node) {
  Contraction form = node.op() == Op::Matmul ? describe_matmul(node) : describe_convolution(node);
  form.result = node.result();
  form.batches = node.result_type().shape.front();
  form.channels = node.result_type().shape.back();
  form.constant_weights =
      std::ranges::all_of(std::array{form.weight, form.input_zp, form.weight_zp},
                          [&](ValueId value) { return node.graph().is_constant(value); });
  return form;
}

}  // namespace tosac::plan
