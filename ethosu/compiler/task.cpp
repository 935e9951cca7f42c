#include "ethosu/compiler/task.h"

namespace tosac::ethosu::compiler {
namespace {

timing::Unit unit_of(const Kernel& kernel) {
  using enum timing::Unit;
  if (kernel.unit == Unit::Convolution) return kernel.is_matmul() ? Matmul : Convolution;
  if (kernel.unit == Unit::Depthwise) return Depthwise;
  if (kernel.unit == Unit::Resize) return Resize;
  if (kernel.is_pool(PoolMode::ReduceSum)) return ReduceSum;
  if (kernel.unit == Unit::Pool) return kernel.pool == PoolMode::Max ? MaxPool : Pool;
  switch (kernel.elementwise) {
    case ElementwiseMode::Add:
    case ElementwiseMode::Sub: return Add;
    case ElementwiseMode::Mul: return Multiply;
    case ElementwiseMode::Div: return Divide;
    default: return kernel.input2 ? Elementwise : Unary;
  }
}

timing::Map layout_of(const FeatureMap& map, std::span<const Usage> usages) {
  const bool is_bricks = usages[map.buffer].is_bricks;
  const auto [height, width, depth] = map.extent;
  const int64_t adjacent = !map.is_transposed()         ? depth
                           : map.has_adjacent_columns() ? width
                                                        : height;
  const int64_t step = map.is_transposed() ? map.c_stride_bytes()
                       : width > 1         ? std::abs(map.x_stride_bytes)
                                           : depth * map.element_bytes;
  return {map.element_bytes, is_bricks, !is_bricks && step != adjacent * map.element_bytes};
}

timing::Axis axis_of(const Window& window) {
  return {static_cast<int>(window.taps), static_cast<int>(window.stride),
          static_cast<int>(window.dilation)};
}

}  // namespace

timing::Shape shape_of(Extent extent) {
  return {static_cast<int>(extent.height), static_cast<int>(extent.width),
          static_cast<int>(extent.depth)};
}

timing::Task describe(const Accelerator& npu, const Kernel& kernel, std::span<const Usage> usages,
                      const Tiling& tiling) {
  const FeatureMap& output = kernel.output;
  const WeightMode& mode = tiling.mode;
  timing::Task task = {
      .unit = unit_of(kernel),
      .ofm_shape = shape_of(output.extent),
      .ifm_shape = shape_of(kernel.input.extent),
      .ifm = layout_of(kernel.input, usages),
      .ofm = layout_of(output, usages),
      .y = axis_of(kernel.y),
      .x = axis_of(kernel.x),
      .upscaled = kernel.repeats_input(),
      .block = shape_of(tiling.block),
      .microblock = tiling.microblock,
      .part_kernel = npu.is_u85() ? mode.is_part_kernel : is_part_kernel(kernel),
      .wide_sums = npu.is_u85() ? mode.has_48_bit_sums : has_40_bit_sums(kernel),
      .table = kernel.activation.table.has_value(),
      .reverses_width = npu.is_u85() && output.x_stride_bytes < 0,
      .weight_format = mode.is_fast ? timing::WeightFormat::Fast : timing::WeightFormat::Standard,
      .sparse = mode.is_sparse};
  if (kernel.input2 && !kernel.scalar) {
    task.reads_ifm2 = true;
    task.ifm2_shape = shape_of(kernel.input2->extent);
    task.ifm2 = layout_of(*kernel.input2, usages);
  }
  if (output.is_transposed()) {
    using Axes = decltype(task.ofm_axes);
    task.ofm_axes = output.has_adjacent_columns() ? Axes{0, 2, 1} : Axes{1, 2, 0};
  }
  return task;
}

}  // namespace tosac::ethosu::compiler
