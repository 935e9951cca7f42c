#include "runtime/plan/contraction.h"

#include <fmt/format.h>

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

void place_phases(int64_t stride, int64_t pad, Axis& axis) {
  // With one input element the stride has no effect, and a long one would add idle phases.
  axis.phases = axis.input_size == 1 ? axis.kernel : stride;
  axis.dilation = -1;
  axis.input_origin = floor_div(-pad, axis.phases);
  axis.output_origin = axis.input_origin * axis.phases + pad;
  axis.positions = ceil_div(axis.output_size - axis.output_origin, axis.phases);
}

void place_window(const NodeView& node, size_t index, Axis& axis) {
  const int64_t stride = node.integers(Arg::Stride)[index];
  if (node.op() == Op::TransposeConv2d) {
    place_phases(stride, node.integers(Arg::OutPad)[2 * index], axis);
    return;
  }
  axis.positions = axis.output_size;
  axis.stride = stride;
  axis.dilation = node.integers(Arg::Dilation)[index];
  axis.input_origin = -node.integers(Arg::Pad)[2 * index];
}

void flatten_if_pointwise(Contraction& form) {
  const auto is_pointwise = [](const Axis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.phases == 1 && axis.input_origin == 0 &&
           axis.output_origin == 0 && axis.input_size == axis.output_size;
  };
  if (form.batch_stride != 0 || !std::ranges::all_of(form.axes, is_pointwise)) return;
  const int64_t count = form.positions();
  form.axes = {{.input_size = count, .output_size = count, .positions = count}};
  form.batches = 1;
  form.flat = true;
}

// How many times a nearest RESIZE repeats each element along an axis, or 0 if it does otherwise.
int64_t repeats(const NodeView& resize, size_t axis) {
  const int64_t size = resize.input_type().shape[axis + 1];
  const int64_t resized = resize.result_type().shape[axis + 1];
  const std::vector<int64_t> scale = resize.integers(Arg::Scale);
  const int64_t offset = resize.integers(Arg::Offset)[axis] + scale[2 * axis] / 2;
  const int64_t factor = resized / size;
  const bool regular = resized % size == 0 && scale[2 * axis] == factor * scale[2 * axis + 1];
  return regular && offset >= 0 && offset < scale[2 * axis + 1] ? factor : 0;
}

// For weights of [channel, y, x, depth].
Tensor sum_repeated_taps(const Contraction& form, const Shape& factors) {
  const Shape& shape = form.constant->type.shape;
  const Shape wider = {shape[0], shape[1] + factors[0] - 1, shape[2] + factors[1] - 1, shape[3]};
  std::vector<int64_t> sums(element_count(wider));
  for (int64_t row = 0; row < shape[0] * shape[1] * shape[2]; ++row) {
    for (int64_t repeat = 0; repeat < factors[0] * factors[1]; ++repeat) {
      const int64_t y = shape[1] - 1 - row / shape[2] % shape[1] + repeat / factors[1];
      const int64_t x = shape[2] - 1 - row % shape[2] + repeat % factors[1];
      const int64_t first =
          ((row / (shape[1] * shape[2]) * wider[1] + y) * wider[2] + x) * shape[3];
      for (int64_t i = 0; i < shape[3]; ++i) {
        sums[first + i] += form.constant->integer(row * shape[3] + i) - form.zero_points->weight;
      }
    }
  }
  return integer_tensor({DType::Int16, wider}, sums);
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

int64_t Contraction::taps() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.taps();
  return count;
}

int64_t Contraction::positions() const {
  int64_t count = batches / weight_batches();
  for (const Axis& axis : axes) count *= axis.positions;
  return count;
}

Shape Contraction::phases() const {
  Shape counts;
  counts.reserve(axes.size());
  for (const Axis& axis : axes) counts.push_back(axis.phases);
  return counts;
}

Contraction describe_contraction(const NodeView& node) {
  const Graph& graph = node.graph();
  Contraction form = node.op() == Op::Matmul ? describe_matmul(node) : describe_convolution(node);
  form.result = node.result();
  form.input_type = graph.type(form.input).dtype;
  form.result_type = form.stored_type = node.result_type().dtype;
  form.batches = node.result_type().shape.front();
  form.channels = node.result_type().shape.back();
  if (graph.is_constant(form.input_zp) && graph.is_constant(form.weight_zp)) {
    const auto zero_point = [&](ValueId value) {
      return is_float(form.input_type) ? 0 : graph.constant(value).integer(0);
    };
    form.zero_points = {zero_point(form.input_zp), zero_point(form.weight_zp)};
    if (graph.is_constant(form.weight)) form.constant = graph.constant(form.weight);
  }
  flatten_if_pointwise(form);
  return form;
}

std::optional<Contraction> absorb_resize(const Contraction& form, const NodeView& resize) {
  constexpr int64_t kMaxRepeats = 16;
  if (resize.op() != Op::Resize || resize.choice<ResizeMode>(Arg::Mode) != ResizeMode::Nearest ||
      form.input_type != DType::Int8 || !form.constant || form.multiplier != 0 ||
      form.axes.size() != 2) {
    return std::nullopt;
  }
  const Shape factors = {repeats(resize, 0), repeats(resize, 1)};
  if (factors[0] * factors[1] == 0 || factors[0] * factors[1] > kMaxRepeats) return std::nullopt;
  Contraction small = form;
  small.input = resize.input();
  for (size_t i = 0; i < 2; ++i) {
    const Axis& large = form.axes[i];
    Axis& axis = small.axes[i];
    axis.input_size /= factors[i];
    axis.kernel += factors[i] - 1;
    if (large.stride != 1 || large.dilation != 1 || axis.input_size == 1) return std::nullopt;
    place_phases(factors[i], -large.input_origin - (large.kernel - 1), axis);
  }
  if (small.taps() >= form.taps()) return std::nullopt;
  small.constant = sum_repeated_taps(form, factors);
  small.zero_points->weight = 0;
  small.axes[0].weight_stride = small.axes[1].kernel * form.depth;
  small.channel_stride = small.axes[0].kernel * small.axes[0].weight_stride;
  return small;
}

std::string signature(const Contraction& form) {
  std::string text =
      fmt::format("{} to {} as {}, {} {} weights, batch {}, depth {}, multiplier {}, channels {}",
                  form.input_type, form.result_type, form.stored_type, form.weight_batches(),
                  form.constant      ? fmt::to_string(form.constant->type.dtype)
                  : form.zero_points ? "run-time"
                                     : "wholly run-time",
                  form.batches, form.depth, form.multiplier, form.channels);
  for (const Axis& axis : form.axes) {
    text += fmt::format(", {}>{} k{} s{} d{} p{} o{}:{}", axis.input_size, axis.output_size,
                        axis.kernel, axis.stride, axis.dilation, axis.phases, axis.input_origin,
                        axis.output_origin);
  }
  return text;
}

}  // namespace tosac::plan
