// Shape functions of the operators that slide a window or contract an axis.

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "tosa/inference.h"
#include "tosa/shape_functions.h"

namespace tosac {
namespace {

std::string_view axis_name(size_t axis, size_t spatial_rank) {
  constexpr std::string_view kNames[] = {"depth", "height", "width"};
  return kNames[axis + 3 - spatial_rank];
}

// The number of windows of `extent` elements, `stride` apart, that tile `padded` exactly.
int64_t window_count(Inference& node, std::string_view axis, int64_t padded, int64_t extent,
                     int64_t stride) {
  const int64_t travel = padded - extent;
  if (node.require(travel >= 0, "the padded {} of {} is less than the kernel's extent of {}", axis,
                   padded, extent)) {
    node.require(travel % stride == 0,
                 "the padded {} of {} less the kernel's extent of {} must be a multiple of the "
                 "stride {}",
                 axis, padded, extent, stride);
  }
  return travel / stride + 1;
}

// Appends the output's spatial dimensions.
void slide(Inference& node, const Shape& kernel, const Shape& dilation, Shape& output) {
  const std::vector<int64_t> pad = node.integers(Arg::Pad);
  const std::vector<int64_t> stride = node.integers(Arg::Stride);
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    const int64_t size = node.shape(Arg::Input)[axis + 1];
    const std::string_view name = axis_name(axis, kernel.size());
    node.limit(fmt::format("the dilated kernel {}", name), kernel[axis] * dilation[axis],
               kMaxKernel);
    output.push_back(size == kUnknown || kernel[axis] == kUnknown
                         ? kUnknown
                         : window_count(node, name, size + pad[2 * axis] + pad[2 * axis + 1],
                                        (kernel[axis] - 1) * dilation[axis] + 1, stride[axis]));
  }
}

bool check_stride(Inference& node) {
  node.limit_each(Arg::Stride, kMaxStride);
  return node.require_at_least(Arg::Stride, 1);
}

void check_pad(Inference& node) {
  node.limit_each(Arg::Pad, kMaxKernel);
  node.require_at_least(Arg::Pad, 0);
}

// Checks what all convolutions have in common, and returns the output's channel count.
int64_t check_channels(Inference& node) {
  node.require_zero_point(Arg::InputZp);
  node.require_zero_point(Arg::WeightZp);
  const Shape& weight = node.shape(Arg::Weight);
  const int64_t channels = node.shape(Arg::Input).back();
  const bool depthwise = node.op() == Op::DepthwiseConv2d;
  const int64_t weight_channels = depthwise ? weight[2] : weight.back();
  node.require(same_size(channels, weight_channels),
               "input {} has {} channels, but weight {} takes {}", node.type(Arg::Input), channels,
               node.type(Arg::Weight), weight_channels);
  int64_t outputs = weight[0];
  if (depthwise) outputs = is_static({weight[2], weight[3]}) ? weight[2] * weight[3] : kUnknown;
  const int64_t biases = node.shape(Arg::Bias)[0];
  node.require(biases == 1 || same_size(biases, outputs),
               "bias has {} values, but must have 1 or one for each of the {} output channels",
               biases, outputs);
  return outputs;
}

int64_t resized(Inference& node, size_t axis) {
  constexpr int64_t kMaxSize = 16383;
  const std::string_view name = axis_name(axis, 2);
  const int64_t n = node.integers(Arg::Scale)[2 * axis];
  const int64_t d = node.integers(Arg::Scale)[2 * axis + 1];
  if (!node.require(n > 0 && n <= 2048 && d > 0 && d < 16 * n,
                    "the {} scale is {}/{}, but needs a numerator from 1 to 2048 and a ratio above "
                    "1/16",
                    name, n, d)) {
    return kUnknown;
  }
  node.limit(fmt::format("the {} scale", name), n / d, kMaxScale);
  const int64_t offset = node.integers(Arg::Offset)[axis];
  const int64_t border = node.integers(Arg::Border)[axis];
  const bool offset_ok =
      node.require(offset >= -n && offset < 16 * n, "the {} offset is {}, outside {} to {}", name,
                   offset, -n, 16 * n - 1);
  const bool border_ok =
      node.require(border >= -16 * n && border < n, "the {} border is {}, outside {} to {}", name,
                   border, -16 * n, n - 1);
  const int64_t size = node.shape(Arg::Input)[axis + 1];
  if (!offset_ok || !border_ok || size == kUnknown) return kUnknown;
  const int64_t travel = (size - 1) * n - offset + border;
  node.require(travel >= 0 && travel % d == 0,
               "({} - 1) * {} - offset {} + border {} must be a non-negative multiple of the {} "
               "scale's denominator {}",
               size, n, offset, border, name, d);
  const int64_t output = travel / d + 1;
  node.require(std::max(size, output) <= kMaxSize,
               "the {} goes from {} to {}, but both must be at most {}", name, size, output,
               kMaxSize);
  return output;
}

}  // namespace

void infer_conv(Inference& node) {
  const int64_t channels = check_channels(node);
  check_pad(node);
  node.require_at_least(Arg::Dilation, 1);
  if (!check_stride(node)) return;
  const Shape dilation = node.integers(Arg::Dilation);
  const auto first = node.shape(Arg::Weight).begin() + (node.op() == Op::DepthwiseConv2d ? 0 : 1);
  Shape output = {node.shape(Arg::Input)[0]};
  slide(node, Shape(first, first + std::ssize(dilation)), dilation, output);
  output.push_back(channels);
  node.add_result(output);
}

void infer_transpose_conv(Inference& node) {
  const int64_t channels = check_channels(node);
  check_stride(node);
  node.limit_each(Arg::OutPad, kMaxKernel);
  const std::vector<int64_t> pad = node.integers(Arg::OutPad);
  Shape output = {node.shape(Arg::Input)[0], kUnknown, kUnknown, channels};
  for (size_t axis = 0; axis < 2; ++axis) {
    const std::string_view name = axis_name(axis, 2);
    const int64_t size = node.shape(Arg::Input)[axis + 1];
    const int64_t kernel = node.shape(Arg::Weight)[axis + 1];
    if (kernel == kUnknown) continue;
    node.limit(fmt::format("the kernel {}", name), kernel, kMaxKernel);
    node.require(std::min(pad[2 * axis], pad[2 * axis + 1]) > -kernel,
                 "out_pad is {}, but must crop less than the kernel {} of {}", pad, name, kernel);
    if (size == kUnknown) continue;
    output[axis + 1] =
        (size - 1) * node.integers(Arg::Stride)[axis] + pad[2 * axis] + pad[2 * axis + 1] + kernel;
    node.require(output[axis + 1] > 0, "out_pad {} crops the whole {}", pad, name);
  }
  node.add_result(output);
}

void infer_pool(Inference& node) {
  if (node.op() == Op::AvgPool2d) {
    node.require_zero_point(Arg::InputZp);
    node.require_zero_point(Arg::OutputZp);
  }
  check_pad(node);
  const Shape kernel = node.integers(Arg::Kernel);
  const std::vector<int64_t> pad = node.integers(Arg::Pad);
  const bool has_kernel = node.require_at_least(Arg::Kernel, 1);
  if (!check_stride(node) || !has_kernel) return;
  node.require(std::max(pad[0], pad[1]) < kernel[0] && std::max(pad[2], pad[3]) < kernel[1],
               "pad is {}, but must be smaller than the kernel {}", pad, kernel);
  Shape output = {node.shape(Arg::Input)[0]};
  slide(node, kernel, {1, 1}, output);
  output.push_back(node.shape(Arg::Input)[3]);
  node.add_result(output);
}

void infer_matmul(Inference& node) {
  node.require_zero_point(Arg::AZp);
  node.require_zero_point(Arg::BZp);
  const Shape& a = node.shape(Arg::A);
  const Shape& b = node.shape(Arg::B);
  node.require(same_size(a[0], b[0]) && same_size(a[2], b[1]),
               "A is {} and B is {}, but they must be [N,H,C] and [N,C,W]", to_string(a),
               to_string(b));
  node.add_result({known_size(a[0], b[0]), a[1], b[2]});
}

void infer_fft(Inference& node) {
  Shape shape = node.shape(Arg::InputReal);
  if (node.op() == Op::Fft2d) {
    node.require(compatible(shape, node.shape(Arg::InputImag)),
                 "input_real is {}, but input_imag is {}", to_string(shape),
                 to_string(node.shape(Arg::InputImag)));
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t size = shape[axis + 1];
    node.require(size == kUnknown || std::has_single_bit(static_cast<uint64_t>(size)),
                 "the {} is {}, but must be a power of two", axis_name(axis, 2), size);
    node.limit(fmt::format("the {}", axis_name(axis, 2)), size, kMaxKernel);
  }
  if (node.op() == Op::Rfft2d && shape[2] != kUnknown) shape[2] = shape[2] / 2 + 1;
  node.add_result(shape);
  node.add_result(shape);
}

void infer_resize(Inference& node) {
  const TensorType& input = node.type(Arg::Input);
  const DType output = node.result_type().dtype;
  const bool bilinear = node.choice<ResizeMode>(Arg::Mode) == ResizeMode::Bilinear;
  node.require(is_float(output) || bilinear == (output != input.dtype),
               "{} mode cannot take {} to {}: bilinear widens integers and nearest does not",
               bilinear ? "bilinear" : "nearest", input.dtype, output);
  node.add_result({input.shape[0], resized(node, 0), resized(node, 1), input.shape[3]});
}

}  // namespace tosac
